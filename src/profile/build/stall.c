#include "profile/build/stall.h"

#include "profile/build/live_profile.h"

struct stall_watch {
	struct live_profile live;
	uint64_t trigger_ns;
};

struct error *stall_watch_new(struct machine *machine, struct locator *locator, uint64_t trigger_ns,
			      struct stall_watch **out)
{
	AUTO(stall_watch_free) struct stall_watch *watch = malloc(sizeof(*watch));

	if (!watch)
		return error_no_memory();
	watch->trigger_ns = trigger_ns;
	TRY(live_profile_start(&watch->live, &brief_profile_options, machine, locator));
	*out = TAKE(watch);
	return NULL;
}

void stall_watch_free(struct stall_watch *watch)
{
	if (watch)
		live_profile_release(&watch->live);
	free(watch);
}

struct error *stall_watch_record(struct stall_watch *watch, const struct record *rec, bool *stalled)
{
	TRY(collector_record(watch->live.collector, rec));

	struct stall_length stall = collector_stall(watch->live.collector);
	*stalled = stall.before_ns < watch->trigger_ns && stall.after_ns >= watch->trigger_ns;
	return NULL;
}
