/* A wait, or a sample of running time, with all that the stream says of it looked up. */
#pragma once

#include "profile/profile.h"

struct resolved_sample {
	struct profile_thread *thread;
	const char *comm;
	bool running, undated; /* see struct sample_role */
	const struct profile_stack *stack;
	uint64_t origin_ns;	    /* when its source began */
	uint64_t end_ns, period_ns; /* times are the stream's */
	struct wait_payload wait;
	struct {
		const char *comm;
		const struct profile_thread *thread;
		const struct profile_stack *stack;
		bool is_child;
	} waker;
	const struct profile_command *command;
	/* What fact readers add. Strings are interned; NULL is unknown. */
	bool reason_recorded; /* else it is guessed from the stack */
	enum reason reason;
	unsigned marks; /* enum mark, beside those of the stack */
	const struct profile_object *object;
	const char *test;
	const char *cpu_taker_comm;
	const struct profile_thread *cpu_taker, *awaited;
	/* See struct span_detail. */
	uint32_t part;
	uint64_t whole_ns;
};

enum reason resolved_sample_reason(const struct resolved_sample *resolved);
bool resolved_sample_is_idle(const struct resolved_sample *resolved);
/* Its length, unless it is idle: then only the time that it had work and no CPU. */
uint64_t resolved_sample_stall_ns(const struct resolved_sample *resolved);

/* The recorder writes a long wait in parts. If `next` is the next part, adds it to `whole`. */
bool resolved_sample_extend(struct resolved_sample *whole, const struct resolved_sample *next);
