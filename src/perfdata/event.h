/* An event of a recording: the attr that gives its records their layout, its ids and its name. */
#pragma once

#include "perfdata/record.h"

struct event {
	/* In our byte order. What a larger attr has beyond this is kept, and written back. */
	struct perf_event_attr attr;
	char *name; /* NULL until the stream gives one */
	uint64_t *ids;
	size_t id_count;
	bool swap;    /* its records are in the other byte order */
	size_t index; /* its place among the stream's events; a clone has the same */
};

/* Copies what it is given. attr->size is the size to write. */
struct error *event_new(const struct perf_event_attr *attr, const char *name, const uint64_t *ids,
			size_t id_count, size_t index, struct event **out);
/* For a tool that changes `attr`. */
struct error *event_clone(const struct event *event, struct event **out);
void event_free(struct event *event);
/* The RECORD_ATTR that announces the event. */
struct record event_record(const struct event *event);

DEFINE_CLEANUP(struct event *, event_free)
