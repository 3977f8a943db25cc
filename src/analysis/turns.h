/*
 * A lock shows, whatever it is built on and whatever its functions are called: threads wake only
 * each other, one of them is always at work, and each has its share of that.
 */
#pragma once

#include "analysis/wait_graph.h"

/* Sets `takes_turns` in the lanes. */
struct error *turns_find(struct wait_graph *graph);

/* Of the threads that it takes turns with, the one at work in the middle of its wait; or NULL. */
const struct profile_thread *turns_holder(const struct wait_graph *graph,
					  const struct profile_span *span);
