#include "library/waits.h"

#include <string.h>

struct offcpu_waits {
	struct profile *profile; /* owns the strings */
	struct offcpu_wait *items;
	size_t count;
	const char **names; /* of all stacks, end to end */
};

DEFINE_CLEANUP(struct offcpu_waits *, offcpu_waits_free)

static struct offcpu_wait describe(const struct profile_wait *wait, const char **names)
{
	for (size_t i = 0; i < wait->stack->depth; i++)
		names[i] = wait->stack->frames[i]->name;
	return (struct offcpu_wait){
		.comm = wait->comm,
		.pid = wait->thread->pid,
		.tid = wait->thread->tid,
		.state = profile_wait_state(wait),
		.reason = reason_name(wait->reason),
		.ns = wait->ns,
		.runqueue_ns = wait->runqueue_ns,
		.longest_ns = wait->longest_ns,
		.count = wait->count,
		.stack = names,
		.depth = wait->stack->depth,
		.user_depth = wait->stack->user_depth,
		.woken_by = wait->wakers.count ? wait->wakers.items[0].comm : NULL,
		.idle = wait->idle,
		.phase = wait->phase,
	};
}

/* A caller that records itself also waits for the library, which is no wait of its own. */
static bool is_in_library(const struct profile_wait *wait)
{
	for (size_t i = 0; i < wait->stack->user_depth; i++) {
		const char *name = wait->stack->frames[i]->name;

		if (strcmp(name, "offcpu_start") == 0 || strcmp(name, "offcpu_stop") == 0)
			return true;
	}
	return false;
}

struct error *waits_from_profile(struct profile *profile, struct offcpu_waits **out)
{
	AUTO(offcpu_waits_free) struct offcpu_waits *waits = calloc(1, sizeof(*waits));
	size_t frames = 0;

	if (!waits) {
		profile_free(profile);
		return error_no_memory();
	}
	waits->profile = profile;
	ARRAY_FOR_EACH(wait, profile->waits)
		frames += (*wait)->stack->depth;
	waits->items = calloc(profile->waits.count + 1, sizeof(*waits->items));
	waits->names = calloc(frames + 1, sizeof(*waits->names));
	if (!waits->items || !waits->names)
		return error_no_memory();

	const char **names = waits->names;
	ARRAY_FOR_EACH(wait, profile->waits) {
		if (is_in_library(*wait))
			continue;
		waits->items[waits->count++] = describe(*wait, names);
		names += (*wait)->stack->depth;
	}
	*out = TAKE(waits);
	return NULL;
}

const struct offcpu_wait *offcpu_waits_at(const struct offcpu_waits *waits, size_t index)
{
	return index < waits->count ? &waits->items[index] : NULL;
}

uint64_t offcpu_waits_duration_ns(const struct offcpu_waits *waits)
{
	return waits->profile->duration_ns;
}

uint64_t offcpu_waits_lost_ns(const struct offcpu_waits *waits)
{
	return waits->profile->lost.ns;
}

void offcpu_waits_free(struct offcpu_waits *waits)
{
	if (!waits)
		return;
	profile_free(waits->profile);
	free(waits->items);
	free(waits->names);
	free(waits);
}
