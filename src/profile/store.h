/* Makes a profile and interns its parts. Each of these gives NULL where memory ran out. */
#pragma once

#include "profile/profile.h"

struct profile_store {
	struct table strings, files, frames, stacks, waits, wakers;
	struct table commands, objects, object_shares, details;
	const struct span_detail *last_detail;
	struct table wait_threads; /* which thread has been counted in which wait */
	/* By stack: a sample is mostly like the last with its stack, and needs no lookup. */
	ARRAY(struct profile_wait *) recent_waits;
	struct buffer scratch;
	bool addresses;
	bool holds_spans; /* for judge_idle: they are in no sum yet */
	const struct profile_stack *no_stack;
};

struct profile *profile_new(const struct profile_options *options);
/* Puts waits and their parts in the order that profile.h promises. Nothing is added after. */
void profile_sort(struct profile *profile);
/* The same for the spans. */
struct error *store_sort_spans(struct profile *profile);

/* How many things it holds, as a measure of its memory. */
size_t store_size(const struct profile *profile);

/* The text made printable. */
const char *store_string(struct profile *profile, const char *text);
struct profile_source *store_source(struct profile *profile, const char *path);
struct profile_file *store_file(struct profile *profile, const char *path,
				const struct build_id *id, bool kernel);
/* group may be NULL, for the label itself. */
const struct profile_command *store_command(struct profile *profile, const char *label,
					    const char *group);
/* The strings of each model from here on must be interned. */
const struct profile_object *store_object(struct profile *profile,
					  const struct profile_object *model);
const struct span_detail *store_detail(struct profile *profile, const struct span_detail *model);
const struct profile_frame *store_frame(struct profile *profile, const struct profile_frame *model);
/* Takes all but the index, the site and the call from the model, and copies its frames. */
const struct profile_stack *store_stack(struct profile *profile, const struct profile_stack *model);
/* The wait that has the model's key. One to which nothing is added does not stay. */
struct profile_wait *store_wait(struct profile *profile, const struct profile_wait *model,
				bool by_thread);
/* Counts the thread among the wait's, once. False where memory ran out. */
bool store_count_thread(struct profile *profile, struct profile_wait *wait,
			const struct profile_thread *thread);
/* The same among a wait's wakers. It moves when another is added. */
struct profile_waker *store_waker(struct profile *profile, struct profile_wait *wait,
				  const struct profile_waker *model);
/* The same among its objects. */
struct object_share *store_object_share(struct profile *profile, struct profile_wait *wait,
					const struct profile_object *object);
