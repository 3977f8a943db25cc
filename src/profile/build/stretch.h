/* A stretch of one thread's time, with all that the stream says of it looked up. */
#pragma once

#include "profile/profile.h"

struct stretch {
	struct profile_thread *thread;
	uint32_t pid, tid;
	const char *comm;
	bool bystander;
	bool running, undated; /* see struct meaning */
	const struct profile_stack *stack;
	uint64_t end_ns, period_ns; /* times are the stream's */
	struct wait_payload wait;
	struct {
		const char *comm;
		const struct profile_thread *thread;
		const struct profile_stack *stack;
		bool is_child;
	} waker;
};

enum reason stretch_reason(const struct stretch *stretch);
bool stretch_is_idle(const struct stretch *stretch);
/* Its length, unless it is idle: then only the time that it had work and no CPU. */
uint64_t stretch_hold_up(const struct stretch *stretch);

/* The recorder writes a long wait in parts. If `next` is the next part, adds it to `whole`. */
bool stretch_extend(struct stretch *whole, const struct stretch *next);
