/* What `check` finds, ready for any format. */
#pragma once

#include "analysis/budget.h"
#include "profile/profile.h"

/* From best to worst. Only the first two pass. */
enum outcome {
	OUTCOME_PASS,
	OUTCOME_NO_MATCH,  /* a pattern that matches nothing */
	OUTCOME_UNDECIDED, /* too much is missing from a recording */
	OUTCOME_FAIL,
};

enum finding_kind {
	FINDING_RECORDING,
	FINDING_BUDGET,
	FINDING_BASELINE,
};

struct finding {
	enum finding_kind kind;
	enum outcome outcome;
	char *name, *message; /* printable */
	uint64_t ns, limit_ns;
	uint64_t baseline_ns;
	const struct profile_wait *culprit; /* what did most to fail it; else NULL */
};

/* Zeroed is empty. It borrows the profiles that were judged. */
struct judgment {
	ARRAY(struct finding) findings;
	enum outcome outcome; /* the worst */
	char allowance[96];   /* the baseline's, in words; else "" */
};

/* Takes a finding without its texts, and copies them. */
struct error *judgment_add(struct judgment *judgment, struct finding finding, struct buffer *name,
			   struct buffer *message);
void judgment_release(struct judgment *judgment);
#define AUTO_JUDGMENT __attribute__((cleanup(judgment_release)))

/* Adds a finding for each way in which the profile is too incomplete to be judged. */
struct error *judge_recording(struct judgment *judgment, const struct profile *profile);
struct error *judge_budget(struct judgment *judgment, const struct profile *profile,
			   const struct budget *budget);

/* "pass", "no match", "undecided", "fail": scripts rely on these. */
const char *outcome_name(enum outcome outcome);

static inline bool outcome_passes(enum outcome outcome)
{
	return outcome <= OUTCOME_NO_MATCH;
}
