/* A recording as `diff` and `check` see it: its waits, and its critical path where it has one. */
#pragma once

#include "analysis/path.h"

/* Zeroed is empty. */
struct run {
	struct profile *profile;
	struct critical_path path;
	bool has_path;
	ARRAY(const struct path_step *) steps; /* those that take time and pass the filters */
};

/*
 * For a run whose profile has `running`, every span and `unfiltered_spans`. There is a path only in
 * one whole recording of a command.
 */
struct error *run_find_path(struct run *run, const struct profile_filter *typed);
void run_release(struct run *run);
#define AUTO_RUN __attribute__((cleanup(run_release)))

/* The command's life, else the recording's. */
uint64_t run_wall_ns(const struct run *run);
/* NULL unless the command is known to have failed. */
const struct profile_process *run_failed_command(const struct run *run);

static inline const char *run_name(const struct run *run)
{
	return run->profile->sources.items[0]->path;
}

/* In what the steps of one sum differ, so that the largest cannot speak for all. */
enum {
	MIXED_LINES = 1 << 0,
	MIXED_OBJECTS = 1 << 1,
	MIXED_PHASES = 1 << 2,
};

/* Either may be NULL. One that is far smaller than the other does not count. */
unsigned steps_mixed(const struct path_step *a, const struct path_step *b);
/* The step's activity without what is mixed. It may point to the scratch. */
struct activity step_unmixed(const struct path_step *step, unsigned mixed,
			     struct profile_stack *scratch);
