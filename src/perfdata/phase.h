/* The fields of a NOTE_PHASE. A phase lasts until the next mark. */
#pragma once

#include "perfdata/offcpu.h"

struct phase {
	uint64_t time_ns; /* may be before the note's time, and before the file's beginning */
	const char *name; /* borrowed */
	bool ends;	  /* it ends at that time, and began at the mark before; else it begins */
};

/* False for any other record. */
bool phase_parse(const struct record *rec, struct phase *out);
struct error *phase_build(struct buffer *scratch, const struct event *event, uint64_t time,
			  const struct phase *phase, struct record *out);
