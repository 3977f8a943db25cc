/* Where a tracepoint's fields are in its RAW, from the formats that a perf.data file carries. */
#pragma once

#include "perfdata/sample.h"

/* Zeroed is a field that is not there. */
struct tracepoint_field {
	uint64_t offset, size;
};

#define TRACEPOINT_FORMAT_SIZE 2048

/* The head of one tracefs format file, from its name on. */
struct tracepoint_format {
	uint64_t id; /* its events' attr.config */
	char text[TRACEPOINT_FORMAT_SIZE];
};

/* Steps through the scheduler's formats in a record of any type. *at begins as 0. */
bool sched_format_next(const struct record *rec, size_t *at, struct tracepoint_format *out);
struct tracepoint_field tracepoint_field_find(const struct tracepoint_format *format,
					      const char *name);
/* False where the sample lacks it. */
bool tracepoint_field_read(const struct sample *sample, struct tracepoint_field field,
			   uint64_t *out);
