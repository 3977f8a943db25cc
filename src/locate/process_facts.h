/* What tells a process's perf map from another's. /proc has it only while the process lives. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define UNKNOWN_OWNER ((uid_t)-1)

struct process_facts {
	uint32_t inner_pid; /* the one that it knows itself by */
	uid_t owner;
	time_t started; /* by the wall clock, and no later than it did */
};

/* False, with *out as it was, where the process is gone. Thread-safe. */
bool process_facts_read(uint32_t pid, struct process_facts *out);
/* For one that is gone, and was first seen at this time of CLOCK_MONOTONIC. */
struct process_facts process_facts_assume(uint32_t pid, uint64_t seen_ns);
