/* All that `why` has to say of a critical path, ready to be shown. */
#pragma once

#include "analysis/division.h"
#include "analysis/estimate.h"
#include "analysis/findings.h"
#include "analysis/hang.h"

/* Zeroed asks for the ranked steps. */
struct question {
	bool in_order;
	bool divided;
	enum divider by;
	struct what_if change;
	bool by_process; /* the savings are wanted for `steps`, not for `causes` */
};

struct explanation {
	const struct critical_path *path;
	struct question question;
	struct causes causes; /* by site, as the text lists them */
	struct causes steps;  /* with by_process: by process, or in order */
	struct division division;
	struct episodes episodes; /* with in_order */
	struct hang hang;
	struct cpu_use cpu_use;
	struct findings findings;
	struct estimate estimate; /* of the change; without one, only a refusal */
};

static inline bool question_has_change(const struct question *question)
{
	return question->change.cpus || question->change.speedups.count;
}

/* Release it after a failure too. */
struct error *explanation_make(const struct critical_path *path, const struct question *question,
			       struct explanation *out);
void explanation_release(struct explanation *explanation);
#define AUTO_EXPLANATION __attribute__((cleanup(explanation_release)))
