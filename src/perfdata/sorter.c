#include "perfdata/sorter.h"

#define CHUNK_SIZE (64 * 1024)

struct chunk {
	struct chunk *older, *newer;
	size_t size, runs;
	uint64_t last_time; /* the highest */
	uint8_t bytes[];
};

static struct error *add_chunk(struct sorter *queue, size_t needed)
{
	size_t size = MAX(needed, CHUNK_SIZE);
	struct chunk *chunk = size == CHUNK_SIZE ? queue->spare : NULL;

	if (chunk)
		queue->spare = chunk->older;
	else
		chunk = malloc(sizeof(*chunk) + size);
	if (!chunk)
		return error_no_memory();
	*chunk = (struct chunk){ .older = queue->newest, .size = size };
	*(queue->newest ? &queue->newest->newer : &queue->oldest) = chunk;
	queue->newest = chunk;
	queue->open.end = chunk->bytes;
	queue->room_end = chunk->bytes + size;
	queue->bytes += size;
	return NULL;
}

static void drop_chunk(struct sorter *queue, struct chunk *chunk)
{
	if (chunk == queue->newest)
		queue->open.end = queue->room_end = NULL;
	*(chunk->older ? &chunk->older->newer : &queue->oldest) = chunk->newer;
	*(chunk->newer ? &chunk->newer->older : &queue->newest) = chunk->older;
	queue->bytes -= chunk->size;
	if (chunk->size == CHUNK_SIZE) {
		chunk->older = queue->spare;
		queue->spare = chunk;
	} else {
		free(chunk);
	}
}

/* There is room: run_queue_open made it, or the run was popped. */
static void heap_push(struct sorter *queue, struct run run)
{
	struct run *heap = queue->heap.items;
	size_t at = queue->heap.count++;

	for (; at && rank_before(run.rank, heap[(at - 1) / 2].rank); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = run;
}

struct run sorter_pop(struct sorter *queue)
{
	struct run *heap = queue->heap.items;
	size_t count = --queue->heap.count, at = 0;
	struct run first = heap[0], last = heap[count];

	for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
		if (child + 1 < count && rank_before(heap[child + 1].rank, heap[child].rank))
			child++;
		if (!rank_before(heap[child].rank, last.rank))
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	return first;
}

void sorter_close(struct sorter *queue)
{
	struct chunk *chunk = queue->open.chunk;

	if (!chunk)
		return;
	chunk->last_time = MAX(chunk->last_time, queue->open.last_time);
	heap_push(queue, queue->open);
	queue->open.chunk = NULL;
}

struct error *sorter_open(struct sorter *queue, const struct record *rec, uint64_t serial)
{
	size_t needed = queued_size(rec->size, rec->payload_size);

	sorter_close(queue);
	if (!ARRAY_RESERVE(queue->heap, queue->heap.count + 1))
		return error_no_memory();
	if (!queue->room_end || needed > (size_t)(queue->room_end - queue->open.end))
		TRY(add_chunk(queue, needed));
	queue->open.rank = (struct rank){ rec->time, serial };
	queue->open.at = queue->open.end;
	queue->open.chunk = queue->newest;
	queue->newest->runs++;
	queue->bytes += sizeof(struct run);
	return NULL;
}

/* The copy's head moves up to the samples that are left, over those that are done with. */
void run_split_sample_run(struct run *run, const struct record *seen)
{
	struct queued_record *held = (void *)run->at;
	struct record rest = sample_run_part(seen, seen->payload_size, held->payload_size);

	held->time = rest.time;
	held->offset = rest.offset;
	held->payload_size = (uint32_t)rest.payload_size;
	run->at = memmove(run->at + seen->payload_size, held, queued_size(held->size, 0));
}

void sorter_put_back(struct sorter *queue, struct run run)
{
	if (run.at < run.end) {
		run.rank.time = ((const struct queued_record *)(void *)run.at)->time;
		heap_push(queue, run);
		return;
	}
	queue->bytes -= sizeof(struct run);
	if (!--run.chunk->runs)
		drop_chunk(queue, run.chunk);
}

uint64_t sorter_time_to_free(const struct sorter *queue, size_t share)
{
	uint64_t time = 0;
	size_t bytes = 0;

	for (const struct chunk *chunk = queue->oldest; chunk && bytes < queue->bytes / share;
	     chunk = chunk->newer) {
		time = MAX(time, chunk->last_time);
		bytes += chunk->size;
	}
	return time;
}

void sorter_release(struct sorter *queue)
{
	while (queue->oldest)
		drop_chunk(queue, queue->oldest);
	while (queue->spare) {
		struct chunk *chunk = queue->spare;

		queue->spare = chunk->older;
		free(chunk);
	}
	free(queue->heap.items);
}
