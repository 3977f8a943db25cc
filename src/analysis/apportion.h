/*
 * What a wait was waiting for, where the recording has only samples of what the waker did. One
 * draw follows the edges at one moment of the wait. Where a thread's state at that moment was
 * sampled away, it takes one of the states that the thread had around then, each as often as it had
 * it. Many draws so divide a wait as the full record would.
 */
#pragma once

#include "analysis/activity.h"
#include "analysis/wait_graph.h"

#define MAX_DRAW_DEPTH 8

struct draw {
	struct activity what;
	const struct profile_span *span; /* in which it ended; NULL for running time */
	const struct profile_span *via[MAX_DRAW_DEPTH];
	size_t via_count;
};

/* Draws are spread evenly, and the same on every run. Zeroed is ready. */
struct drawer {
	uint64_t count;
};

/* For the blocked part of a wait. */
void apportion_draw(const struct wait_graph *graph, struct drawer *drawer,
		    const struct profile_span *span, struct draw *out);

/* Of a sampled wait's weight, the part that it was runnable. */
uint64_t span_runnable_weight(const struct profile_span *span);
