/* An event of a recording: the attr that gives its records their layout, its ids and its name. */
#pragma once

#include "perfdata/record.h"

#define EVENT_MAX_ATTR_SIZE 4096
#define ATTR_FLAGS_OFFSET 40 /* of the bit fields */

struct event {
	/* In our byte order. What a larger attr has beyond this is kept, and written back. */
	struct perf_event_attr attr;
	char *name; /* NULL until the stream gives one */
	uint64_t *ids;
	size_t id_count;
	bool swap; /* its records are in the other byte order */
	bool from_pipe;
	size_t index; /* its place among the stream's events; a clone has the same */
	uint8_t *attr_tail;
	size_t attr_tail_size;
};

/* Copies what it is given. attr->size is the size to write. */
struct error *event_new(const struct perf_event_attr *attr, const char *name, const uint64_t *ids,
			size_t id_count, size_t index, struct event **out);
/* From the bytes of a stored attr, and those of its ids. */
struct error *event_decode(struct cursor attr, struct cursor ids, size_t index, struct event **out);
/* For a tool that changes `attr`. */
struct error *event_clone(const struct event *event, struct event **out);
struct error *event_rename(struct event *event, const char *name);
void event_free(struct event *event);
/* The RECORD_ATTR that announces the event. */
struct record event_record(const struct event *event);

/*
 * The size to give the attr in a file. An older perf reads a pipe's attr of any size, but refuses a
 * file's that is larger than its own, so a pipe's loses the zeros at its end.
 */
uint32_t event_size_in_file(const struct event *event);
/* Appends the attr in the buffer's byte order, as one of `size` bytes: that or more. */
void event_append_attr(struct buffer *out, const struct event *event, uint32_t size);
void event_append_ids(struct buffer *out, const struct event *event);

DEFINE_CLEANUP(struct event *, event_free)
