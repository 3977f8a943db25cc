/* The names that a JIT gives its code in /tmp/perf-PID.map: a line "START SIZE NAME" for each. */
#pragma once

#include "base/array.h"
#include "base/units.h"
#include "perfdata/sample.h"

#define PERF_MAP_MAX_SIZE (256 * MIB)

struct perf_map_path {
	char text[32];
};

struct perf_map_entry {
	uint64_t start, end;
	uint64_t reach; /* the highest end of this entry and those sorted before it */
	size_t name;	/* in `names`; a later line has a higher one */
};

/* Zeroed is empty. */
struct perf_map {
	struct buffer names;
	ARRAY(struct perf_map_entry) entries;
	size_t sorted_count;
};

/* pid is the one that the process knows itself by. */
struct perf_map_path perf_map_path(uint32_t pid);
/* Passes over lines that it cannot read. */
struct error *perf_map_add(struct perf_map *map, struct span lines);
/* The last name that was given to the address, or NULL. It lives until the next addition. */
const char *perf_map_find(struct perf_map *map, uint64_t address);
void perf_map_release(struct perf_map *map);
