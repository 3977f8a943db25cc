/* Under which commands the steps of a critical path were taken. */
#pragma once

#include "analysis/path.h"

#define LINEAGE_MAX_NAMES 32

/* The programs from the root down to a step's own: "sh", "make", "cc". None repeats the last. */
struct lineage {
	const char *names[LINEAGE_MAX_NAMES];
	size_t count;
};

struct lineage lineage_of(const struct critical_path *path, const struct path_step *step);

struct branch {
	const char *name;
	bool itself; /* the program that started the other branches */
	uint64_t ns;
};

struct branches {
	ARRAY(struct branch) list; /* largest first */
};

/*
 * Divides the wall time among the commands that one program started, at the first level of the
 * tree that has two of at least least_ns. Empty if none has. The caller frees the list.
 */
struct error *branches_find(const struct critical_path *path, uint64_t least_ns,
			    struct branches *out);
