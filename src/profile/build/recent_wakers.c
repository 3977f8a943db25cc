#include "profile/build/recent_wakers.h"

/* An id is a CPU in the high bits and a count in the low, so each CPU takes the sets in turn. */
static size_t set_of(uint64_t id)
{
	uint64_t cpu_offset = (id >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - WAKER_SET_BITS);

	return (id + cpu_offset) % (1 << WAKER_SET_BITS);
}

const struct profile_stack **recent_wakers_add(struct recent_wakers *wakers, uint64_t id)
{
	struct waker_stack *set = wakers->sets[set_of(id)];

	memmove(set + 1, set, (WAKER_WAYS - 1) * sizeof(*set));
	*set = (struct waker_stack){ .id = id };
	return &set->stack;
}

const struct profile_stack *recent_wakers_stack(const struct recent_wakers *wakers, uint64_t id)
{
	const struct waker_stack *set = wakers->sets[set_of(id)];

	for (size_t i = 0; id && i < WAKER_WAYS; i++)
		if (set[i].id == id)
			return set[i].stack;
	return NULL;
}
