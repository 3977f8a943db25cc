/* The reading end of a perf event's ring buffer. */
#pragma once

#include <linux/perf_event.h>

#include "base/buffer.h"

struct ring {
	struct perf_event_mmap_page *page; /* NULL until mapped */
	const uint8_t *data;
	uint64_t size;
	uint64_t head, tail; /* as of the last refresh; where the next record starts */
};

/* pages is a power of two. Gives 0 or an errno. */
int ring_map(struct ring *ring, int fd, size_t pages);
void ring_unmap(struct ring *ring);

/* Takes in what the kernel has written since. */
static inline void ring_refresh(struct ring *ring)
{
	ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

static inline bool ring_is_empty(const struct ring *ring)
{
	return ring->head == ring->tail;
}

/* Copies bytes of the next record, which may wrap around the end. */
void ring_peek(const struct ring *ring, size_t offset, void *out, size_t size);

/* Gives the next record's room back to the kernel. */
static inline void ring_consume(struct ring *ring, size_t size)
{
	ring->tail += size;
	__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
}
