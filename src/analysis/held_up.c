#include "analysis/held_up.h"

/* Smaller steps get none, which bounds the work. */
#define STEPS_IN_WALL_TIME 200

struct candidate {
	struct path_step *step;
	const struct profile_span *best;
};

static bool is_lock(const struct profile_span *span)
{
	enum reason reason = span->wait->reason;

	return reason == REASON_FUTEX || reason == REASON_FILE_LOCK || reason == REASON_KERNEL_LOCK;
}

static void consider(struct candidate *candidate, uint64_t path_begin_ns,
		     const struct profile_span *span)
{
	const struct path_step *step = candidate->step;
	const struct profile_span *best = candidate->best;
	uint64_t middle = path_begin_ns + step->longest_at_ns + step->longest_ns / 2;

	if (span->waker != step->thread || span->begin_ns > middle || span->woken_ns < middle)
		return;
	if (!best || is_lock(span) > is_lock(best) ||
	    (is_lock(span) == is_lock(best) && span->woken_ns < best->woken_ns)) {
		candidate->best = span;
		candidate->step->held_up = span->wait;
	}
}

struct error *find_held_up_waits(struct critical_path *path)
{
	AUTO_ARRAY ARRAY(struct candidate) candidates = { 0 };
	uint64_t least_ns = path->wall_ns / STEPS_IN_WALL_TIME;

	TABLE_FOR_EACH(struct path_step, step, &path->steps)
		if (step->longest_ns > least_ns &&
		    !ARRAY_PUSH(candidates, (struct candidate){ .step = step }))
			return error_no_memory();
	ARRAY_FOR_EACH(span, path->profile->spans) {
		if (span->wait->idle || span->wait->reason == REASON_SLEEP ||
		    span->woken_ns - span->begin_ns < least_ns / 2)
			continue;
		ARRAY_FOR_EACH(candidate, candidates)
			consider(candidate, path->begin_ns, span);
	}
	return NULL;
}
