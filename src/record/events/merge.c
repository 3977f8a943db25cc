#include "record/events/merge.h"

#include <offcpu_wire.h>

#include "record/events/events.h"

/* A sample is its header, the size of its RAW, and the RAW. */
#define WIRE_OFFSET (sizeof(struct perf_event_header) + sizeof(uint32_t))

struct error *merge_add(struct merge *merge, struct ring *ring, bool is_sideband)
{
	struct merge_source source = { .ring = ring, .is_sideband = is_sideband };

	if (!ARRAY_PUSH(merge->sources, source) ||
	    !ARRAY_RESERVE(merge->heap, merge->sources.count))
		return error_no_memory();
	return NULL;
}

/* Sets the time of the source's next record. False where it has none that is due. */
static bool look_ahead(struct merge_source *source, uint64_t until_ns)
{
	struct perf_event_header header;

	if (ring_is_empty(source->ring))
		return false;
	ring_peek(source->ring, 0, &header, sizeof(header));
	source->time = 0;
	if (header.type == PERF_RECORD_SAMPLE)
		ring_peek(source->ring, WIRE_OFFSET + offsetof(struct wire_record, time_ns),
			  &source->time, sizeof(source->time));
	else if (source->is_sideband && header.size > SIDEBAND_TIME_FROM_END)
		ring_peek(source->ring, header.size - SIDEBAND_TIME_FROM_END, &source->time,
			  sizeof(source->time));
	return source->time <= until_ns;
}

static void sift_down(struct merge_source *heap, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		if (child + 1 < count && heap[child + 1].time < heap[child].time)
			child++;
		if (heap[at].time <= heap[child].time)
			break;

		struct merge_source parent = heap[at];
		heap[at] = heap[child];
		heap[child] = parent;
	}
}

static struct error *take_next(struct merge *merge, struct merge_source *source,
			       merge_visitor *visit, void *context)
{
	struct perf_event_header header;

	ring_peek(source->ring, 0, &header, sizeof(header));
	size_t skipped = header.type == PERF_RECORD_SAMPLE ? WIRE_OFFSET : 0;

	buffer_clear(&merge->copy);
	void *bytes = buffer_extend(&merge->copy, header.size - skipped);
	if (!bytes)
		return error_no_memory();
	ring_peek(source->ring, skipped, bytes, header.size - skipped);
	ring_consume(source->ring, header.size);
	return visit(context, source, header, bytes);
}

struct error *merge_run(struct merge *merge, uint64_t until_ns, merge_visitor *visit, void *context)
{
	struct merge_source *heap = merge->heap.items;
	size_t count = 0;

	ARRAY_FOR_EACH(source, merge->sources) {
		ring_refresh(source->ring);
		if (look_ahead(source, until_ns))
			heap[count++] = *source;
	}
	for (size_t i = count / 2; i-- > 0;)
		sift_down(heap, count, i);
	while (count) {
		TRY(take_next(merge, &heap[0], visit, context));
		if (!look_ahead(&heap[0], until_ns))
			heap[0] = heap[--count];
		sift_down(heap, count, 0);
	}
	return NULL;
}

void merge_release(struct merge *merge)
{
	free(merge->sources.items);
	free(merge->heap.items);
	buffer_release(&merge->copy);
}
