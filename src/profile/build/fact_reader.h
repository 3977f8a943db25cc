/* One file for each kind of fact that a recording holds: it puts those facts into the profile. */
#pragma once

#include "profile/build/late_phases.h"
#include "profile/build/resolved_sample.h"
#include "profile/build/thread_table.h"
#include "profile/store.h"

/* One stream, as a reader sees it. */
struct fact_context {
	struct profile *profile; /* for store_string, store_object and store_command */
	struct profile_source *source;
	const struct stream_info *info; /* for stream_info_elapsed */
	struct thread_table *threads;
	void *state; /* the reader's own, zeroed at first */
	struct resolver *resolver;
	struct late_phases *late_phases; /* may be NULL */
};

/* Any function may be NULL. */
struct fact_reader {
	size_t state_size;
	/* Each record that is no sample, after the thread table has had it. */
	struct error *(*record)(const struct fact_context *context, const struct record *rec);
	/* Each wait, part of a wait and sample of running time, with its stack and its waker. */
	struct error *(*sample)(const struct fact_context *context,
				struct resolved_sample *resolved);
	/* Once the source's duration and its threads' times are settled. */
	struct error *(*finish)(const struct fact_context *context);
	void (*release)(void *state);
};

extern const struct fact_reader command_reader, object_reader, exit_reader, cpu_reader,
	phase_reader, goroutine_reader, gil_reader;
