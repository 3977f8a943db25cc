/* The critical path: the chain of waits and running time that set one process's wall time. */
#pragma once

#include "profile/profile.h"

/* All the time on the path that one thread spent under one name, reason and stack. */
struct path_step {
	const struct profile_thread *thread;
	const char *comm;
	enum reason reason;
	const struct profile_stack *stack; /* may be NULL */
	uint64_t ns, count;
	/* Running time is measured between waits. Its samples make steps that have only this. */
	uint64_t sampled_ns;
	uint64_t longest_ns, longest_at_ns; /* the longest stretch, and when on the path it began */
	const char *waker_comm;		    /* what ended that stretch, or NULL */
	const struct profile_wait *held_up; /* a wait that was not idle and lasted through it */
};

struct critical_path {
	const struct profile *profile;
	const struct profile_thread *root; /* the process's first thread */
	uint64_t begin_ns, wall_ns;	   /* the steps add up to wall_ns */
	bool finished;			   /* the process ended within the recording */
	struct table steps;
};

/*
 * Needs a profile of one source, with `running` and every span. A pid of 0 is the recording's
 * command, or its only process. Release the path after a failure too.
 */
struct error *critical_path_find(const struct profile *profile, uint32_t pid,
				 struct critical_path *out);
void critical_path_release(struct critical_path *path);
#define AUTO_CRITICAL_PATH __attribute__((cleanup(critical_path_release)))
