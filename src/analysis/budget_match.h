/* The waits that a budget is about, with its pattern read as it was meant. */
#pragma once

#include "analysis/budget.h"
#include "base/buffer.h"
#include "profile/profile.h"

struct budget_usage {
	uint64_t ns, idle_ns, count; /* with `each`, ns is the longest wait's */
	uint64_t longest_ns;
	double variance;		    /* of a total, from sampling */
	const struct profile_wait *culprit; /* the largest; NULL where nothing matches */
	/* For the end of a message: a name that was read as another, or is near one. */
	struct buffer remark;
};

struct error *budget_measure(const struct profile *profile, const struct budget *budget,
			     struct budget_usage *out);

static inline void budget_usage_release(struct budget_usage *usage)
{
	buffer_release(&usage->remark);
}
