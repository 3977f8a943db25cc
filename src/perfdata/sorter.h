/*
 * Copies of records, kept as runs: stretches of the input whose times never fall. A heap holds the
 * runs, so what arrives in order is never sorted.
 */
#pragma once

#include "base/array.h"
#include "perfdata/record_buffer.h"
#include "perfdata/sample_run.h"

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

static inline bool sorter_continues(const struct sorter *sorter, const struct record *rec)
{
	return sorter->open.chunk && rec->time >= sorter->open.last_time &&
	       stored_size(rec) <= (size_t)(sorter->room_end - sorter->open.end);
}

/* Needs an open run that the record continues. */
static inline void sorter_append(struct sorter *sorter, const struct record *rec)
{
	struct stored_record *copy = (void *)sorter->open.end;

	sorter->open.end += stored_size(rec);
	sorter->open.last_time = last_time_of(rec);
	record_store(copy, rec);
}

/* Closes the open run, and opens an empty one that the record continues. */
struct error *sorter_open(struct sorter *sorter, const struct record *rec, uint64_t serial);
/* Puts the open run in the heap. Taking runs out needs this first. */
void sorter_close(struct sorter *sorter);
/* The first run, or NULL. */
static inline struct run *sorter_first(const struct sorter *sorter)
{
	return sorter->heap.count ? sorter->heap.items : NULL;
}
struct run sorter_pop(struct sorter *sorter);
/* Looks at the next record of a popped run, or of a sample run the part up to that time. */
static inline bool run_peek(const struct run *run, uint64_t last_time, struct record *out)
{
	const struct stored_record *held = (void *)run->at;

	if (run->at == run->end || held->time > last_time)
		return false;
	*out = record_of_stored(held);
	if (held->type == RECORD_SAMPLE_RUN)
		out->payload_size = sample_run_size_until(out, last_time);
	return true;
}

void run_split_sample_run(struct run *run, const struct record *seen);

/* Moves the run past what run_peek gave. */
static inline void run_advance(struct run *run, const struct record *seen)
{
	if (seen->payload_size < ((const struct stored_record *)(void *)run->at)->payload_size)
		run_split_sample_run(run, seen);
	else
		run->at += stored_size(seen);
}

/* Takes back a run that was popped, with `at` moved past the records that are done with. */
void sorter_put_back(struct sorter *sorter, struct run run);
/* Once all records up to this time are gone, the oldest 1/share of the memory is free. */
uint64_t sorter_time_to_free(const struct sorter *sorter, size_t share);
void sorter_release(struct sorter *sorter);
