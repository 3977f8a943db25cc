/* Adds samples to a profile's sums and timeline, if they pass the filters. */
#pragma once

#include "profile/build/resolved_sample.h"
#include "profile/filter.h"

/* Borrows all. */
struct aggregator {
	struct profile *profile;
	const struct profile_options *options;
	struct filter *filter;
};

/* Running time always counts in the totals. `list` says whether it goes among the waits. */
struct error *aggregator_add(const struct aggregator *aggregator,
			     const struct resolved_sample *resolved, bool list);
/* After the last source: adds what was held back for judge_idle, and sorts the profile. */
struct error *aggregator_finish(const struct aggregator *aggregator);
