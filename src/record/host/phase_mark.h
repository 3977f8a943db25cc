/*
 * How a process tells a recorder of a phase: for a moment it maps a memory file of that name. The
 * kernel stamps the mapping and reports it like any other. So this needs no right, variable or
 * socket, works from within a container, and does nothing where nobody records.
 */
#pragma once

#include "perfdata/phase.h"

#define PHASE_NAME_MAX 200

/* The phase began, or ended, ago_ns before now. A longer name is cut. */
struct error *phase_mark(const char *name, uint64_t ago_ns, bool ends);
/* False for any other path than that of a mark's mapping, which was made at time_ns. */
bool phase_mark_parse(const char *path, uint64_t time_ns, char name[static PHASE_NAME_MAX + 1],
		      struct phase *out);
