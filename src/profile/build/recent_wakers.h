/* A waker's stack comes before the wait that it ends, and is needed only until then. */
#pragma once

#include "profile/profile.h"

#define WAKER_SET_BITS 12
#define WAKER_WAYS 8

/* Zeroed is empty. */
struct recent_wakers {
	struct waker_stack {
		uint64_t id;
		const struct profile_stack *stack;
	} sets[1 << WAKER_SET_BITS][WAKER_WAYS];
};

/* Where to put the stack that has this id. An old one makes room. */
const struct profile_stack **recent_wakers_add(struct recent_wakers *wakers, uint64_t id);
/* NULL if there is none. */
const struct profile_stack *recent_wakers_stack(const struct recent_wakers *wakers, uint64_t id);
