/* A profile of a stream that is being recorded. */
#pragma once

#include "profile/build/collector.h"

struct live_profile {
	struct profile *profile;
	struct filter *filter;
	struct collector *collector;
};

/* Borrows all that it is given. Release it after a failure too. */
struct error *live_profile_start(struct live_profile *live, const struct profile_options *options,
				 struct machine *machine, struct locator *locator);
void live_profile_release(struct live_profile *live);
