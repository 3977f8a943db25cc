/* What `check` finds, ready for any format. */
#pragma once

#include "analysis/budget.h"
#include "analysis/path_change.h"

/* From best to worst. Only the first two pass. */
enum outcome {
	OUTCOME_PASS,
	OUTCOME_NO_MATCH,  /* a pattern that matches nothing */
	OUTCOME_UNDECIDED, /* too much is missing from a recording */
	OUTCOME_FAIL,
};

enum check_kind {
	CHECK_RECORDING,
	CHECK_BUDGET,
	CHECK_BASELINE,
	CHECK_WALL,
};

struct check {
	enum check_kind kind;
	enum outcome outcome;
	char *name, *message; /* printable */
	uint64_t ns, limit_ns;
	uint64_t baseline_ns;
	uint64_t error_ns;		    /* how far sampling may have put ns off */
	const struct profile_wait *culprit; /* what did most to fail it; else NULL */
	const struct path_step *step;	    /* the same on the critical path, or NULL */
	unsigned mixed;
};

/* Zeroed is empty. It borrows the profiles that were judged. */
struct judgment {
	ARRAY(struct check) checks;
	enum outcome outcome; /* the worst */
	char allowance[96];   /* the baseline's, in words; else "" */
	size_t baseline_count;
	struct path_change change; /* from the typical baseline */
	uint64_t threshold_ns;	   /* the highest, if load raised it; else 0 */
};

/* Takes a check without its texts, and copies them. */
struct error *judgment_add(struct judgment *judgment, struct check check, struct buffer *name,
			   struct buffer *message);
void judgment_release(struct judgment *judgment);
#define AUTO_JUDGMENT __attribute__((cleanup(judgment_release)))

/* Adds a check for each way in which the profile is too incomplete to be judged. */
struct error *judge_recording(struct judgment *judgment, const struct profile *profile);
struct error *judge_budget(struct judgment *judgment, const struct profile *profile,
			   const struct budget *budget);

/* "pass", "no match", "undecided", "fail": scripts rely on these. */
const char *outcome_name(enum outcome outcome);

static inline bool outcome_passes(enum outcome outcome)
{
	return outcome <= OUTCOME_NO_MATCH;
}
