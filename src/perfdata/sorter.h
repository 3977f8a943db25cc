/*
 * Copies of records, kept as runs: stretches of the input whose times never fall. A heap holds the
 * runs, so what arrives in order is never sorted.
 */
#pragma once

#include "base/array.h"
#include "perfdata/sample_run.h"

struct queued_record {
	uint64_t time, offset;
	const struct event *event;
	uint32_t type, size, payload_size;
	uint16_t misc;
	bool swap;
	uint8_t bytes[] __attribute__((aligned(8)));
};

/* A record's place in the order: its time, then the run that it came in. */
struct rank {
	uint64_t time, serial;
};

struct run {
	struct rank rank; /* of its first record */
	uint64_t last_time;
	uint8_t *at, *end;
	struct chunk *chunk;
};

/* Zeroed is empty. */
struct sorter {
	ARRAY(struct run) heap;
	struct run open; /* takes the next record, and is not in the heap yet */
	uint8_t *room_end;
	struct chunk *oldest, *newest, *spare;
	size_t bytes; /* of memory in use */
};

static inline bool rank_before(struct rank a, struct rank b)
{
	return a.time != b.time ? a.time < b.time : a.serial < b.serial;
}

static inline uint64_t last_time_of(const struct record *rec)
{
	return rec->type == RECORD_SAMPLE_RUN ? sample_run_of(rec).last_time : rec->time;
}

static inline size_t queued_size(size_t size, size_t payload_size)
{
	return sizeof(struct queued_record) + ALIGN_UP(size + payload_size, sizeof(uint64_t));
}

static inline bool sorter_continues(const struct sorter *queue, const struct record *rec)
{
	return queue->open.chunk && rec->time >= queue->open.last_time &&
	       queued_size(rec->size, rec->payload_size) <=
		       (size_t)(queue->room_end - queue->open.end);
}

/* Needs an open run that the record continues. */
static inline void sorter_append(struct sorter *queue, const struct record *rec)
{
	struct queued_record *copy = (void *)queue->open.end;

	queue->open.end += queued_size(rec->size, rec->payload_size);
	queue->open.last_time = last_time_of(rec);
	copy->time = rec->time;
	copy->offset = rec->offset;
	copy->event = rec->event;
	copy->type = rec->type;
	copy->size = rec->size;
	copy->payload_size = (uint32_t)rec->payload_size;
	copy->misc = rec->misc;
	copy->swap = rec->swap;
	if (rec->payload_size)
		memcpy(copy->bytes + rec->size, rec->payload, rec->payload_size);
	memcpy(copy->bytes, rec->data, rec->size);
}

/* Closes the open run, and opens an empty one that the record continues. */
struct error *sorter_open(struct sorter *queue, const struct record *rec, uint64_t serial);
/* Puts the open run in the heap. Taking runs out needs this first. */
void sorter_close(struct sorter *queue);
/* The first run, or NULL. */
static inline struct run *sorter_first(const struct sorter *queue)
{
	return queue->heap.count ? queue->heap.items : NULL;
}
struct run sorter_pop(struct sorter *queue);
/* Looks at the next record of a popped run, or of a sample run the part up to that time. */
static inline bool run_peek(const struct run *run, uint64_t last_time, struct record *out)
{
	const struct queued_record *held = (void *)run->at;

	if (run->at == run->end || held->time > last_time)
		return false;
	*out = (struct record){
		.type = held->type,
		.misc = held->misc,
		.swap = held->swap,
		.size = held->size,
		.data = held->bytes,
		.event = held->event,
		.time = held->time,
		.payload = held->payload_size ? held->bytes + held->size : NULL,
		.payload_size = held->payload_size,
		.offset = held->offset,
	};
	if (held->type == RECORD_SAMPLE_RUN)
		out->payload_size = sample_run_size_until(out, last_time);
	return true;
}

void run_split_sample_run(struct run *run, const struct record *seen);

/* Moves the run past what run_peek gave. */
static inline void run_advance(struct run *run, const struct record *seen)
{
	if (seen->payload_size < ((const struct queued_record *)(void *)run->at)->payload_size)
		run_split_sample_run(run, seen);
	else
		run->at += queued_size(seen->size, seen->payload_size);
}

/* Takes back a run that was popped, with `at` moved past the records that are done with. */
void sorter_put_back(struct sorter *queue, struct run run);
/* Once all records up to this time are gone, the oldest 1/share of the memory is free. */
uint64_t sorter_time_to_free(const struct sorter *queue, size_t share);
void sorter_release(struct sorter *queue);
