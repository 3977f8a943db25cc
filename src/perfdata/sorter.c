#include "perfdata/sorter.h"

#define CHUNK_SIZE (64 * 1024)

struct chunk {
	struct chunk *older, *newer;
	size_t size, runs;
	uint64_t last_time; /* the highest */
	uint8_t bytes[];
};

static struct error *add_chunk(struct sorter *sorter, size_t needed)
{
	size_t size = MAX(needed, CHUNK_SIZE);
	struct chunk *chunk = size == CHUNK_SIZE ? sorter->spare : NULL;

	if (chunk)
		sorter->spare = chunk->older;
	else
		chunk = malloc(sizeof(*chunk) + size);
	if (!chunk)
		return error_no_memory();
	*chunk = (struct chunk){ .older = sorter->newest, .size = size };
	*(sorter->newest ? &sorter->newest->newer : &sorter->oldest) = chunk;
	sorter->newest = chunk;
	sorter->open.end = chunk->bytes;
	sorter->room_end = chunk->bytes + size;
	sorter->bytes += size;
	return NULL;
}

static void drop_chunk(struct sorter *sorter, struct chunk *chunk)
{
	if (chunk == sorter->newest)
		sorter->open.end = sorter->room_end = NULL;
	*(chunk->older ? &chunk->older->newer : &sorter->oldest) = chunk->newer;
	*(chunk->newer ? &chunk->newer->older : &sorter->newest) = chunk->older;
	sorter->bytes -= chunk->size;
	if (chunk->size == CHUNK_SIZE) {
		chunk->older = sorter->spare;
		sorter->spare = chunk;
	} else {
		free(chunk);
	}
}

/* There is room: sorter_open made it, or the run was popped. */
static void heap_push(struct sorter *sorter, struct run run)
{
	struct run *heap = sorter->heap.items;
	size_t at = sorter->heap.count++;

	for (; at && rank_before(run.rank, heap[(at - 1) / 2].rank); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = run;
}

struct run sorter_pop(struct sorter *sorter)
{
	struct run *heap = sorter->heap.items;
	size_t count = --sorter->heap.count, at = 0;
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

void sorter_close(struct sorter *sorter)
{
	struct chunk *chunk = sorter->open.chunk;

	if (!chunk)
		return;
	chunk->last_time = MAX(chunk->last_time, sorter->open.last_time);
	heap_push(sorter, sorter->open);
	sorter->open.chunk = NULL;
}

struct error *sorter_open(struct sorter *sorter, const struct record *rec, uint64_t serial)
{
	size_t needed = stored_size(rec);

	sorter_close(sorter);
	if (!ARRAY_RESERVE(sorter->heap, sorter->heap.count + 1))
		return error_no_memory();
	if (!sorter->room_end || needed > (size_t)(sorter->room_end - sorter->open.end))
		TRY(add_chunk(sorter, needed));
	sorter->open.rank = (struct rank){ rec->time, serial };
	sorter->open.at = sorter->open.end;
	sorter->open.chunk = sorter->newest;
	sorter->newest->runs++;
	sorter->bytes += sizeof(struct run);
	return NULL;
}

/* The copy's head moves up to the samples that are left, over those that are done with. */
void run_split_sample_run(struct run *run, const struct record *seen)
{
	struct stored_record *held = (void *)run->at;
	struct record rest = sample_run_part(seen, seen->payload_size, held->payload_size);

	held->time = rest.time;
	held->offset = rest.offset;
	held->payload_size = (uint32_t)rest.payload_size;
	run->at = memmove(run->at + seen->payload_size, held, sizeof(*held) + held->size);
}

void sorter_put_back(struct sorter *sorter, struct run run)
{
	if (run.at < run.end) {
		run.rank.time = ((const struct stored_record *)(void *)run.at)->time;
		heap_push(sorter, run);
		return;
	}
	sorter->bytes -= sizeof(struct run);
	if (!--run.chunk->runs)
		drop_chunk(sorter, run.chunk);
}

uint64_t sorter_time_to_free(const struct sorter *sorter, size_t share)
{
	uint64_t time = 0;
	size_t bytes = 0;

	for (const struct chunk *chunk = sorter->oldest; chunk && bytes < sorter->bytes / share;
	     chunk = chunk->newer) {
		time = MAX(time, chunk->last_time);
		bytes += chunk->size;
	}
	return time;
}

void sorter_release(struct sorter *sorter)
{
	while (sorter->oldest)
		drop_chunk(sorter, sorter->oldest);
	while (sorter->spare) {
		struct chunk *chunk = sorter->spare;

		sorter->spare = chunk->older;
		free(chunk);
	}
	free(sorter->heap.items);
}
