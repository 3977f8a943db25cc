/* Patterns in a run that its figures prove, and that suggest what to do. */
#pragma once

#include "analysis/causes.h"
#include "analysis/cpu_use.h"

enum finding_kind {
	FINDING_CPUS_TAKEN,	/* name: who took most; ns: all that others took from the path */
	FINDING_ONE_CPU,	/* for ns from at_ns; name: what ran */
	FINDING_MORE_JOBS_HELP, /* name: the job runner; count: its slots; ns: all were taken */
	FINDING_CPUS_FULL,	/* so more jobs would not help */
	FINDING_CHAIN,		/* nor here: for ns, slots stood empty */
	FINDING_ONE_JOB,	/* count of them, one after another */
	FINDING_BESIDE,		/* name: a job that took ns of a slot, beside the path */
	FINDING_REPEATS,	/* name was run count times, for ns of the path */
	FINDING_BUSY_LOCK,   /* name: a lock that count threads, on average, queued for during ns */
	FINDING_POLLING,     /* cause: count naps, for ns in all */
	FINDING_FIXED_SLEEP, /* cause: count of them, of which the longest is ns */
};

struct finding {
	enum finding_kind kind;
	const char *name;
	const struct cause *cause;
	uint64_t ns, at_ns, count;
};

struct findings {
	ARRAY(struct finding) list;
};

/*
 * Under a job runner, a long job delays the others by the slot that it takes, though none waits for
 * it. Gives the longest, if the path has nothing like it; else a finding without a name.
 */
struct error *finding_beside_path(const struct critical_path *path, struct finding *out);

/* causes are by site. The caller frees the list, after a failure too. */
struct error *findings_make(const struct critical_path *path, const struct causes *causes,
			    const struct cpu_use *use, struct findings *out);
