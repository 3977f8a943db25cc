#include "profile/build/stall.h"

#include "profile/build/live_profile.h"
#include "profile/store.h"

/* The watch may run for weeks, so it starts afresh when its profile has this many entries. */
#define MAX_ENTRIES 40000

struct stall_watch {
	struct live_profile live;
	struct machine *machine;
	struct locator *locator;
	ARRAY(const struct event *) events;
	uint64_t trigger_ns;
};

static struct error *start_afresh(struct stall_watch *watch)
{
	static const struct profile_options options = { 0 };

	live_profile_release(&watch->live);
	TRY(live_profile_start(&watch->live, &options, watch->machine, watch->locator));
	ARRAY_FOR_EACH(event, watch->events) {
		struct record rec = event_record(*event);

		TRY(collector_record(watch->live.collector, &rec));
	}
	return NULL;
}

struct error *stall_watch_new(struct machine *machine, struct locator *locator, uint64_t trigger_ns,
			      struct stall_watch **out)
{
	AUTO(stall_watch_free) struct stall_watch *watch = malloc(sizeof(*watch));

	if (!watch)
		return error_no_memory();
	*watch = (struct stall_watch){ .machine = machine,
				       .locator = locator,
				       .trigger_ns = trigger_ns };
	TRY(start_afresh(watch));
	*out = TAKE(watch);
	return NULL;
}

void stall_watch_free(struct stall_watch *watch)
{
	if (!watch)
		return;
	live_profile_release(&watch->live);
	free(watch->events.items);
	free(watch);
}

struct error *stall_watch_record(struct stall_watch *watch, const struct record *rec, bool *stalled)
{
	if (store_size(watch->live.profile) > MAX_ENTRIES)
		TRY(start_afresh(watch));
	if (rec->type == RECORD_ATTR && !ARRAY_PUSH(watch->events, rec->event))
		return error_no_memory();
	TRY(collector_record(watch->live.collector, rec));

	struct stall_length stall = collector_stall(watch->live.collector);
	*stalled = stall.before_ns < watch->trigger_ns && stall.after_ns >= watch->trigger_ns;
	return NULL;
}
