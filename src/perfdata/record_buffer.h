/* Copies of records, to be given to a chain later. Their events must outlive them. */
#pragma once

#include "perfdata/tool.h"

struct stored_record {
	uint64_t time, offset;
	const struct event *event;
	uint32_t type, size, payload_size;
	uint16_t misc;
	bool swap;
	uint8_t bytes[] __attribute__((aligned(8))); /* the data, then the payload */
};

static inline size_t stored_size(const struct record *rec)
{
	return sizeof(struct stored_record) +
	       ALIGN_UP(rec->size + rec->payload_size, sizeof(uint64_t));
}

static inline void record_store(struct stored_record *copy, const struct record *rec)
{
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
	if (rec->size)
		memcpy(copy->bytes, rec->data, rec->size);
}

static inline struct record record_of_stored(const struct stored_record *copy)
{
	return (struct record){
		.type = copy->type,
		.misc = copy->misc,
		.swap = copy->swap,
		.size = copy->size,
		.data = copy->bytes,
		.event = copy->event,
		.time = copy->time,
		.payload = copy->payload_size ? copy->bytes + copy->size : NULL,
		.payload_size = copy->payload_size,
		.offset = copy->offset,
	};
}

struct error *record_buffer_append(struct buffer *store, const struct record *rec);
/* Gives the record at *at, and moves *at on. False at the end. */
bool record_buffer_next(const struct buffer *store, size_t *at, struct record *out);
struct error *record_buffer_replay(const struct buffer *store, struct tool *chain);
