/* Sums up a critical path, which is given stretch by stretch from its end to its beginning. */
#pragma once

#include "analysis/path.h"

/* The waits that lead from the process to a stretch, outermost first. */
struct chain {
	const struct profile_span *const *outer, *const *inner; /* two parts, to spare a copy */
	size_t outer_count, inner_count;
	bool guessed;
};

struct stretch {
	struct activity what;
	const struct profile_span *span; /* may be NULL */
	uint64_t end_ns, ns;
	uint64_t sample_ns; /* of an estimate: the weight of the sample that it is part of */
};

struct path_tally {
	struct critical_path *path;
	uint64_t resolution_ns; /* stretches of a step that are nearer than this are one segment */
	struct table takers;
};

struct path_tally path_tally_begin(struct critical_path *path);
struct error *path_tally_add(struct path_tally *tally, struct stretch stretch,
			     const struct chain *chain);
/* A sample of where the path ran, which takes no time of its own. */
struct error *path_tally_add_sample(struct path_tally *tally, const struct profile_span *span,
				    const char *test);
struct error *path_tally_finish(struct path_tally *tally);
void path_tally_release(struct path_tally *tally);
