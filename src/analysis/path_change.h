/* Which steps of the critical path account for the change in wall time between two runs. */
#pragma once

#include "analysis/run.h"

struct step_change {
	uint64_t before_ns, after_ns;
	const struct path_step *before, *after; /* the largest of each run, or NULL */
	unsigned mixed;
	size_t command_count; /* of a step that stands for many like commands; else 0 */
};

/* Zeroed is none. */
struct path_change {
	bool known; /* both runs have a path */
	uint64_t before_ns, after_ns;
	ARRAY(struct step_change *) steps; /* from most grown to most shrunk */
	struct table by_names;
};

struct error *path_change_find(struct path_change *change, const struct run *before,
			       const struct run *after);
void path_change_release(struct path_change *change);

static inline int64_t step_change_ns(const struct step_change *change)
{
	return (int64_t)(change->after_ns - change->before_ns);
}

/* Of the run in which it is larger. */
static inline const struct path_step *step_change_example(const struct step_change *change)
{
	return change->after_ns >= change->before_ns ? change->after : change->before;
}
