/* The steps of a critical path, merged into few enough to read. */
#pragma once

#include "analysis/path.h"

enum cause_grain {
	CAUSES_BY_PROCESS, /* and by name, reason and stack; running time is one a process */
	CAUSES_BY_SITE,	   /* and by name and reason; waiting for a CPU is one for all */
};

struct cause {
	const struct path_step *step; /* the one with the longest stretch */
	uint64_t ns, count;
	size_t processes;
	/* Of running time, the most sampled function; of a cause of many names, the largest. */
	const struct path_step *mostly;
	uint64_t mostly_ns, mostly_of_ns;
};

struct causes {
	ARRAY(struct cause *) list; /* largest first; none is empty */
	struct table table;
};

/* Release them after a failure too. */
struct error *causes_make(const struct critical_path *path, enum cause_grain grain,
			  struct causes *out);
void causes_release(struct causes *causes);
#define AUTO_CAUSES __attribute__((cleanup(causes_release)))

/* Whether CAUSES_BY_SITE makes one cause of this reason, whoever had it. */
bool reason_is_shared(enum reason reason);
