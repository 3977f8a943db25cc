/*
 * One record of a stream: a borrowed view, valid for the call that it is passed to.
 *
 * Every source gives the chain the same shape of stream, whatever the mode of its input:
 *   - RECORD_ATTR for each event, before any record that uses it. `event` is what counts, not
 *     `data`: a tool that changes a layout passes on a clone, here and on that event's records.
 *   - RECORD_FEATURE for each feature section, at any point, with the section in `payload`. A
 *     later one replaces an earlier one.
 *   - RECORD_BUILD_ID for each entry of the build-id table.
 *   - Everything else as it was recorded, decompressed. A sample whose id no event has comes
 *     with a NULL `event`: pass it on or skip it.
 * Bytes stay in the producer's order, so that what we do not understand passes unchanged.
 */
#pragma once

#include <linux/perf_event.h>

#include "base/buffer.h"
#include "base/cursor.h"

/* The types that perf adds to the kernel's PERF_RECORD_*. */
enum {
	RECORD_FIRST_USER_TYPE = 64,
	RECORD_ATTR = 64,
	RECORD_EVENT_TYPE = 65,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
};

/* Marks in a live stream that is cut into files. They are never stored. */
enum {
	/* Every wait up to its time has been given, open ones too. A file may end here. */
	RECORD_CHECKPOINT = 0x20000,
	/* What a tool has defined once, such as a name, it defines again at the next use. */
	RECORD_FORGET,
};

/* Ours, and never stored: see sample_run.h. */
#define RECORD_SAMPLE_RUN UINT32_MAX

#define RECORD_HEADER_SIZE 8
#define RECORD_MAX_SIZE 65528 /* in a file */
#define RECORD_MAX_BODY_SIZE (RECORD_MAX_SIZE - RECORD_HEADER_SIZE)

struct record {
	uint32_t type;
	uint16_t misc;
	bool swap;
	/* Of data. A live sample may pass RECORD_MAX_SIZE until its stack dump is unwound. */
	uint32_t size;
	const uint8_t *data;	   /* with the header */
	const struct event *event; /* whose layout it has, or NULL; outlives the chain */
	uint64_t time;		   /* 0 where it has none */
	const uint8_t *payload;	   /* what follows a record but is left out of its size */
	uint64_t payload_size;
	uint64_t offset; /* in the input, for messages; 0 in a made-up record */
};

/* A cursor at the first field after the header. */
static inline struct cursor record_body(const struct record *rec)
{
	struct cursor body = cursor_over(rec->data, rec->size, rec->swap);

	cursor_take(&body, RECORD_HEADER_SIZE);
	return body;
}

static inline unsigned record_cpumode(const struct record *rec)
{
	return rec->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

/*
 * Says where in the input a failure to handle the record lies, unless that is said already or the
 * system is at fault. Takes err.
 */
ERROR_RESULT struct error *record_blame(struct error *err, uint64_t offset);
bool error_blames_record(const struct error *err);

/* To make a record: begin, which clears scratch; append the fields; end, which pads to 8. */
void record_begin(struct buffer *scratch, bool swap, uint32_t type, uint16_t misc);
struct error *record_end(struct buffer *scratch, const struct event *event, uint64_t time,
			 struct record *out);
/* For a record that is written straight into a stream's bytes. The body must fit. */
void record_append_header(struct buffer *out, uint32_t type, size_t body_size);
