/* Adds stretches to a profile's sums and timeline, if they pass the filters. */
#pragma once

#include "profile/filter.h"
#include "profile/build/ledger.h"
#include "profile/build/stretch.h"

/* Borrows all. */
struct tally {
	const struct ledger *ledger;
	const struct profile_options *options;
	struct filter *filter;
};

/* Running time always counts in the totals. `list` says whether it goes among the waits. */
struct error *tally_add(const struct tally *tally, const struct stretch *stretch, bool list);
