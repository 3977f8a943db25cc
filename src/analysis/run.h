/* A recording as `diff` and `check` see it: its waits, and its critical path where it has one. */
#pragma once

#include "analysis/path.h"

/* Zeroed is empty. */
struct run {
	struct profile *profile;
	struct profile *unfiltered; /* for the path, where filters apply to `profile`; else NULL */
	struct critical_path path;
	bool has_path;
	ARRAY(const struct path_step *) steps; /* those that take time and pass the filters */
};

/* Whether the profile is of one whole command, with all that a path is made from. */
bool run_can_have_path(const struct profile *profile);
/* For a run whose profiles are loaded. */
struct error *run_find_path(struct run *run, const struct profile_filter *typed);
void run_release(struct run *run);

/* The command's life, else the recording's. */
uint64_t run_wall_ns(const struct run *run);
/* NULL unless the command is known to have failed. */
const struct profile_process *run_failed_command(const struct run *run);

static inline const char *run_name(const struct run *run)
{
	return run->profile->sources.items[0]->path;
}
