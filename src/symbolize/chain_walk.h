/* The addresses of a sample that stand for its frames, leaf first. */
#pragma once

#include "machine/file.h"

/* Set sample and cpumode, and zero the rest. */
struct chain_walk {
	const struct sample *sample;
	unsigned cpumode;
	uint64_t address; /* a caller's is inside its call: the return address less one */
	bool caller;
	size_t depth; /* among the addresses of this cpumode, from 1 */
	size_t next;
	bool any;
};

/* A sample without a callchain gives its ip. */
static inline bool chain_walk_next(struct chain_walk *walk)
{
	while (walk->next < sample_depth(walk->sample)) {
		uint64_t entry = sample_frame(walk->sample, walk->next++);

		if (entry < PERF_CONTEXT_MAX) {
			walk->caller = walk->depth++ > 0 && entry > 0;
			walk->address = entry - walk->caller;
			return walk->any = true;
		}
		walk->cpumode = cpumode_after_marker(entry, walk->cpumode);
		walk->depth = 0;
	}
	if (walk->any || !walk->sample->ip)
		return false;
	walk->address = walk->sample->ip;
	walk->depth = 1;
	return walk->any = true;
}
