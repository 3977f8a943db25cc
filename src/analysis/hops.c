#include "analysis/hops.h"

/* A wait cannot be laid on a sleep that was over before it and is this many times as long. */
#define DISPROPORTION 10

struct hop {
	const struct profile_span *wait, *bound;
};

static bool ended_by_exit(const struct profile_span *span)
{
	return span->waker_stack && span->waker_stack->clues.marks & MARK_EXIT;
}

bool span_is_lock_wait(const struct profile_span *span)
{
	const struct profile_wait *wait = span->wait;

	if (wait->reason == REASON_FUTEX)
		return wait->stack->clues.marks & MARK_LOCK && !ended_by_exit(span);
	return wait->reason == REASON_FILE_LOCK || wait->reason == REASON_KERNEL_LOCK;
}

const struct profile_span *hops_bound(const struct hops *hops)
{
	return hops->list.count ? hops->list.items[hops->list.count - 1].bound : NULL;
}

struct error *hops_push(struct hops *hops, const struct profile_span *wait, bool to_outsider)
{
	const struct profile_span *bound = hops_bound(hops);

	/* Who waits for a result needs all the work behind it; who waits for a lock needs none. */
	if ((to_outsider || span_is_lock_wait(wait)) &&
	    (!bound || wait->begin_ns > bound->begin_ns))
		bound = wait;
	return ARRAY_PUSH(hops->list, (struct hop){ wait, bound }) ? NULL : error_no_memory();
}

const struct profile_thread *hops_return(struct hops *hops, const struct profile_span *wait)
{
	while (hops->list.count && hops->list.items[--hops->list.count].wait != wait)
		continue;
	return wait->thread;
}

const struct profile_span *hops_bound_of_pastime(const struct hops *hops,
						 const struct profile_span *span)
{
	const struct profile_span *last =
		hops->list.count ? hops->list.items[hops->list.count - 1].wait : NULL;

	if (!last || last->thread == span->thread || span->begin_ns >= last->begin_ns ||
	    last->wait->reason == REASON_CHILD || last->wait->reason == REASON_SIGNAL ||
	    ended_by_exit(last))
		return NULL;

	bool request = last->wait->reason == REASON_SOCKET || last->wait->reason == REASON_POLL;
	bool long_before =
		span->end_ns <= last->begin_ns &&
		last->woken_ns - last->begin_ns < (span->woken_ns - span->begin_ns) / DISPROPORTION;

	/* A server idled until a request came by a way that names no waker. */
	if (request && span->wait->idle)
		return last;
	/* A thread with a rhythm of its own got in the way for a moment. */
	return long_before && (span->wait->idle || span->wait->reason == REASON_SLEEP) ? last
										       : NULL;
}
