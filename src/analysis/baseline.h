/* Whether a run waits longer than an earlier one, by the rule in docs/budgets.md. */
#pragma once

#include "analysis/comparison.h"
#include "analysis/judgment.h"

/* A wait may grow by this share of what it was, and this much more. */
struct noise {
	uint64_t percent, slack_ns;
};

#define NOISE_DEFAULT "20%+100ms"

/* "20%+100ms", or either part alone. */
struct error *noise_parse(const char *text, struct noise *out);

struct error *judge_baseline(struct judgment *judgment, const struct comparison *comparison,
			     struct noise noise, bool with_bystanders);
