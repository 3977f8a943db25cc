#include "profile/idle.h"

/* Nobody has ended it yet, or the recording does not say who did. */
static bool has_no_waker(const struct idle_facts *wait)
{
	return wait->waker_kind == WAKER_NONE;
}

static bool futex_is_idle(const struct idle_facts *wait)
{
	if (wait->marks & MARK_LOCK)
		return false;
	if (wait->marks & MARK_JOIN)
		return wait->waker_kind != WAKER_OUTSIDE;
	/* A join in a C library without symbols, or a thread that its process's exit took along. */
	if (wait->waker_kind == WAKER_TASK && wait->waker_marks & MARK_EXIT)
		return true;
	/* A main thread is in no pool: what it waits for in vain holds the program up. */
	return wait->marks & MARK_PARKED && (!wait->main_thread || wait->waker_kind == WAKER_TASK);
}

bool wait_is_idle(const struct idle_facts *wait)
{
	switch (wait->reason) {
	case REASON_KERNEL_IDLE:
	case REASON_ACCEPT:
	case REASON_EVENT:
		return true;
	case REASON_FUTEX:
		return futex_is_idle(wait);
	case REASON_POLL:
		return wait->marks & MARK_EVENT_LOOP || wait->waker_kind == WAKER_TASK ||
		       (has_no_waker(wait) && wait->flags & WAIT_CLIPPED_END);
	case REASON_CHILD:
	case REASON_SIGNAL:
		return wait->waker_kind == WAKER_TASK || has_no_waker(wait);
	case REASON_SLEEP:
		return wait->marks & MARK_CHORES;
	case REASON_PIPE:
		return wait->waker_is_child;
	default:
		return false;
	}
}
