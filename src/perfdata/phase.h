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
void phase_build(struct buffer *fields, const struct phase *phase);
