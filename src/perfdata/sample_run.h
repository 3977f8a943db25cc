/*
 * RECORD_SAMPLE_RUN: many samples that travel the chain as one record, which spares the cost of a
 * call for each. They are in `payload` as the input had them: of one event and one size in whole
 * words, in our byte order, with times that never fall. `time` and `offset` are the first one's.
 *
 * A reader makes runs only if asked, since every tool of the chain must know them.
 */
#pragma once

#include "perfdata/tool.h"

#define SAMPLE_RUN_MIN_COUNT 4
#define SAMPLE_RUN_MAX_SIZE (16 * 1024)

/* A run's `data`. */
struct sample_run {
	uint64_t last_time; /* no sample is later */
	uint16_t sample_size;
	uint16_t time_offset; /* in each sample; 0 where they have no time */
	bool in_place;	      /* offsets advance; unpacked samples share their record's */
};

static inline struct sample_run sample_run_of(const struct record *rec)
{
	struct sample_run run;

	memcpy(&run, rec->data, sizeof(run));
	return run;
}

/* The sample that starts `at` bytes into the payload. */
static inline struct record sample_run_at(const struct record *rec, struct sample_run run,
					  size_t at)
{
	struct perf_event_header header;
	uint64_t time = 0;

	memcpy(&header, rec->payload + at, sizeof(header));
	if (run.time_offset)
		memcpy(&time, rec->payload + at + run.time_offset, sizeof(time));
	return (struct record){
		.type = PERF_RECORD_SAMPLE,
		.misc = header.misc,
		.size = run.sample_size,
		.data = rec->payload + at,
		.event = rec->event,
		.time = time,
		.offset = rec->offset + (run.in_place ? at : 0),
	};
}

/* The run of the samples between two places in the payload. */
struct record sample_run_part(const struct record *rec, size_t from, size_t to);
/* The bytes that the samples up to that time take. */
size_t sample_run_size_until(const struct record *rec, uint64_t time);

/*
 * For a tool to which most samples mean nothing. Those go on to its delegate, still as runs, and
 * each of the others comes back to the tool as a plain record.
 */
static inline __attribute__((always_inline)) struct error *
sample_run_sift(struct tool *tool, const struct record *rec,
		bool (*means_nothing)(struct tool *tool, const struct record *sample))
{
	const struct record whole = *rec;
	const struct sample_run run = sample_run_of(rec);

	for (size_t from = 0, at = 0; from < whole.payload_size; from = at) {
		while (at < whole.payload_size) {
			const struct record sample = sample_run_at(&whole, run, at);

			if (!means_nothing(tool, &sample))
				break;
			at += sample.size;
		}

		const struct record next =
			at > from ? sample_run_part(rec, from, at) : sample_run_at(rec, run, at);
		struct error *err = at > from ? tool_pass(tool, &next) : tool->record(tool, &next);
		if (err)
			return record_blame(err, next.offset);
		if (at == from)
			at += next.size;
	}
	return NULL;
}
