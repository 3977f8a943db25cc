/* What a change would make of the wall time, by replaying the wait graph. */
#pragma once

#include "analysis/causes.h"
#include "analysis/replay.h"

/* The activities that match take that much less time. */
struct speedup {
	const char *pattern;
	double percent;
};

struct what_if {
	ARRAY(struct speedup) speedups;
	unsigned cpus; /* 0: those that it had */
};

struct estimate {
	uint64_t wall_ns, low_ns, high_ns;
	const struct activity *then; /* beside the path, and much of the new one; or NULL */
	char refusal[200];	     /* why there is none; else empty */
};

struct estimator {
	const struct critical_path *path;
	struct replay_script script;
	double *factors;	/* by activity */
	bool *beside;		/* by activity: it is no part of any cause */
	double unchanged_ns[3]; /* by reading */
	char refusal[200];
};

/*
 * Replays the run as it was, and keeps a refusal if that goes wrong. Unless the user has asked for
 * an estimate, it also refuses a run too large to replay at once. Release it after a failure too.
 */
struct error *estimator_start(const struct critical_path *path, bool asked, struct estimator *out);
void estimator_release(struct estimator *estimator);
#define AUTO_ESTIMATOR __attribute__((cleanup(estimator_release)))

struct error *estimate_change(struct estimator *estimator, const struct what_if *change,
			      struct estimate *out);
/* Fills in `saves` of the largest causes. */
struct error *estimate_savings(struct estimator *estimator, struct causes *causes);
