/* The steps of a critical path, merged into few enough to read. */
#pragma once

#include "analysis/path.h"

enum cause_grain {
	/* And by reason, stack, object, test and phase. A pool's threads are one. */
	CAUSES_BY_PROCESS,
	/*
	 * And by command, reason, object, test and phase; waiting for a CPU is one for all. Those
	 * of one program and site are gathered into a family, but for any that stands out.
	 */
	CAUSES_BY_SITE,
	CAUSES_IN_ORDER, /* one for each segment */
};

/* How much sooner the process would end. */
struct saving {
	bool known;
	uint64_t ns, low_ns, high_ns;
	struct activity then; /* from beside the path, in its place; or without a thread */
};

struct cause {
	const struct path_step *step; /* the one with the longest stretch */
	uint64_t ns, count, estimated_ns;
	double variance;
	uint64_t at_ns; /* of CAUSES_IN_ORDER, from the path's beginning */
	size_t processes, threads;
	const char *pool; /* its threads' name, with "#" for their numbers */
	/* Of running time, the most sampled function; of a cause of many names, the largest. */
	const struct path_step *mostly;
	uint64_t mostly_ns, mostly_of_ns;
	ARRAY(struct cause *) members; /* of a family, largest first */
	struct cause *family;	       /* that it is shown in, or NULL */
	struct saving saves;	       /* see analysis/estimate.h */
};

struct causes {
	enum cause_grain grain;
	ARRAY(struct cause *) list; /* largest first, or in order; none is empty */
	struct table table, families, pools, pool_names;
};

/* Release them after a failure too. */
struct error *causes_make(const struct critical_path *path, enum cause_grain grain,
			  struct causes *out);
void causes_release(struct causes *causes);
#define AUTO_CAUSES __attribute__((cleanup(causes_release)))

/* The cause that an activity, on the path or beside it, would be part of; or NULL. */
struct cause *causes_find(struct causes *causes, const struct activity *what);

/* Whether CAUSES_BY_SITE makes one cause of this reason, whoever had it. */
bool reason_is_shared(enum reason reason);

/* Where it waited; of running time, where it mostly ran. May be NULL. */
const struct profile_stack *cause_stack(const struct cause *cause);

/* A wait that lasted through the middle of the step's longest stretch, until its thread ended it.
 */
const struct profile_span *step_kept_waiting(const struct critical_path *path,
					     const struct path_step *step);

/* If the cause is mostly one wait for a timer: see time_limit_suspect. Else NULL. */
const struct profile_span *cause_time_limit_suspect(const struct critical_path *path,
						    const struct cause *cause);
