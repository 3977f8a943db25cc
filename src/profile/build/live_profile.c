#include "profile/build/live_profile.h"

#include "profile/store.h"

struct error *live_profile_start(struct live_profile *live, const struct profile_options *options,
				 struct machine *machine, struct locator *locator)
{
	*live = (struct live_profile){ .profile = profile_new(options) };
	if (!live->profile)
		return error_no_memory();
	TRY(filter_new(&options->filter, &live->filter));
	return collector_new(&(struct collector_setup){ .profile = live->profile,
							.path = "",
							.options = options,
							.filter = live->filter,
							.machine = machine,
							.locator = locator },
			     &live->collector);
}

void live_profile_release(struct live_profile *live)
{
	collector_free(live->collector);
	filter_free(live->filter);
	profile_free(live->profile);
}
