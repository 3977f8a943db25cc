#include "record/events/ring.h"

#include <sys/mman.h>

int ring_map(struct ring *ring, int fd, size_t pages)
{
	size_t page_size = (size_t)getpagesize(), size = pages * page_size;
	uint8_t *start = mmap(NULL, page_size + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (start == MAP_FAILED)
		return errno;
	*ring = (struct ring){ .page = (void *)start, .data = start + page_size, .size = size };
	return 0;
}

void ring_unmap(struct ring *ring)
{
	if (ring->page)
		munmap(ring->page, (size_t)getpagesize() + ring->size);
	ring->page = NULL;
}

void ring_peek(const struct ring *ring, size_t offset, void *out, size_t size)
{
	size_t start = (ring->tail + offset) & (ring->size - 1);
	size_t before_end = MIN(size, ring->size - start);

	memcpy(out, ring->data + start, before_end);
	memcpy((uint8_t *)out + before_end, ring->data, size - before_end);
}
