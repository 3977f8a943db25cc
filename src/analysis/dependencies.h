/* What each thread of a job had to await, and where in their lives the others signalled it. */
#pragma once

#include "analysis/replay.h"

struct dependency_point {
	const struct profile_thread *thread;
	uint64_t at_ns;
	struct op op; /* OP_SIGNAL or OP_AWAIT */
};

struct dependencies {
	ARRAY(struct dependency_point) points; /* by thread, then time */
	size_t event_count;
	bool has_doubts; /* the readings differ */
};

/* The caller frees the points, after a failure too. */
struct error *dependencies_find(const struct critical_path *path, struct dependencies *out);

/* The edge, if a replay can follow it: to a thread of the job, from a wait that was not sampled. */
struct edge dependency_of(const struct critical_path *path, const struct profile_span *span);

/*
 * Whether the wait timed out only for its thread to wait there again, until somebody woke it. A
 * wake that came sooner would have cut it short.
 */
bool is_interim_wait(const struct critical_path *path, const struct profile_span *span,
		     const struct profile_span **last /* of the run so far; start with NULL */);

/* How a thread ran the commands that it started. */
struct job_slots {
	size_t jobs;
	size_t slots;	/* the most at once */
	size_t refills; /* jobs that began in the only free slot, which another had left */
	size_t turns; /* of those, the ones that did not just follow the youngest, as in a chain */
	uint64_t full_ns; /* for which every slot was taken, until the last refill */
	bool sure;	  /* it is a job runner, and the slots are its limit */
};

/* Of the thread that started most commands on the path's time; jobs is 0 where there is none. */
struct error *job_slots_find(const struct critical_path *path, const struct profile_thread **runner,
			     struct job_slots *out);
