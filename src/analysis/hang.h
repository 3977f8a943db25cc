/* What each thread was in when a job was killed or the recording ended, and any deadlock. */
#pragma once

#include "analysis/path.h"

struct stuck_thread {
	struct activity what;
	uint64_t ns;			      /* for how long; 0 if it was running */
	const struct profile_thread *awaited; /* may be NULL */
	size_t alike;			      /* it stands for this many of its process */
	bool on_path, idle;
	bool helper; /* parked by a runtime */
};

struct hang {
	const struct profile_process *victim; /* see hang_victim */
	const char *killer;		      /* its label, or NULL */
	uint64_t killed_at_ns;		      /* from the path's beginning */
	/* Those on the path first, idle ones last; empty if nothing hung. */
	ARRAY(struct stuck_thread) threads;
	/*
	 * Each waits for the next, and the last for the first. Where the holders are unknown they
	 * have no `awaited`, and no thread of their process is left to wake them.
	 */
	ARRAY(struct stuck_thread) cycle;
	/* Without a cycle: they wait for different locks of unknown holders, and none is at work.
	 */
	ARRAY(struct stuck_thread) suspects;
};

/* Of a Go process among its threads', whose goroutines say more than they do; or NULL. */
const struct profile_process *hang_parked_process(const struct hang *hang);

/* Of the processes that were killed for not ending, the one with most of the path; or NULL. */
struct error *hang_victim(const struct critical_path *path, const struct profile_process **out);

/* Release it after a failure too. */
struct error *hang_find(const struct critical_path *path, struct hang *out);
void hang_release(struct hang *hang);
