/* Whether a run waits or lasts longer than earlier ones, by the rule in docs/budgets.md. */
#pragma once

#include "analysis/judgment.h"
#include "analysis/noise.h"
#include "analysis/run.h"

struct baselines {
	const struct run *runs[BASELINES_MAX];
	size_t count;
	const struct noise *noise; /* NULL: by default */
	bool with_bystanders;
	bool waits_were_chosen; /* by a filter: each is then judged for itself, whatever caused it
				 */
};

/* The one of middling wall time. */
const struct run *baselines_typical(const struct baselines *baselines);

/*
 * Leaves only those that can be compared with the run: a command that failed did other work. Where
 * none is left, a check says why.
 */
struct error *baselines_choose(struct baselines *baselines, struct judgment *judgment,
			       const struct run *run);
struct error *judge_baselines(struct judgment *judgment, const struct baselines *baselines,
			      const struct run *run);
