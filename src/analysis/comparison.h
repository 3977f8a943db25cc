/* Two runs side by side, matched by stable names, for `diff`. */
#pragma once

#include "analysis/match_key.h"
#include "analysis/path_change.h"

struct change_side {
	uint64_t ns, idle_ns, count;
	const struct profile_wait *heaviest; /* NULL where this run has none */
};

/*
 * The waits of one thread name, reason and user stack. The reason stands for the kernel's frames,
 * which differ between machines, and a thread that is merely runnable has no stack worth matching.
 */
struct wait_change {
	const char *comm; /* as recorded, or its stable form where there were several */
	enum reason reason;
	bool bystander;
	const char *site;   /* "" where there is none */
	const char *frames; /* root first, each with its terminator, and then "" */
	struct change_side before, after;
};

struct comparison {
	const struct profile *before, *after;
	struct match_basis basis;
	struct path_change path;
	ARRAY(struct wait_change *) changes; /* from most grown to most shrunk */
	struct table by_names;
};

/* Borrows both runs. */
struct error *comparison_build(struct comparison *comparison, const struct run *before,
			       const struct run *after);
void comparison_release(struct comparison *comparison);

/* Whether most of its time is idle in the later run that has any. */
bool change_is_idle(const struct wait_change *change);

static inline int64_t change_ns(const struct wait_change *change)
{
	return (int64_t)(change->after.ns - change->before.ns);
}

/* A wait that stands for the change, with its whole stack as recorded. */
static inline const struct profile_wait *change_example(const struct wait_change *change)
{
	return change->after.heaviest ? change->after.heaviest : change->before.heaviest;
}

#define CHANGE_FOR_EACH_FRAME(name, change) \
	for (const char *name = (change)->frames; *name; name += strlen(name) + 1)
