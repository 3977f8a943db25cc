/*
 * The waits through which a walk back along the critical path came to the thread at hand. They say
 * when that thread's past stops explaining anything, and to whom the path then returns.
 */
#pragma once

#include "profile/profile.h"

/* Zeroed is empty; free(list.items) releases it. */
struct hops {
	ARRAY(struct hop) list;
};

/* to_outsider: the waiter is part of the process being explained, and its waker is not. */
struct error *hops_push(struct hops *hops, const struct profile_span *wait, bool to_outsider);
/* Forgets the wait and all that came after it, and gives its thread. */
const struct profile_thread *hops_return(struct hops *hops, const struct profile_span *wait);

/* The wait before whose beginning the threads that it led to explain nothing; or NULL. */
const struct profile_span *hops_bound(const struct hops *hops);
/* The same for one wait that leads no further, if that was only its thread's pastime; or NULL. */
const struct profile_span *hops_bound_of_pastime(const struct hops *hops,
						 const struct profile_span *span);

bool span_is_lock_wait(const struct profile_span *span);
