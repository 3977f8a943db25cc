/*
 * Time limits within a process. The kernel sees only a timer, whether a thread passes the time or
 * gives up on another thread, so the other is found by what it did meanwhile.
 */
#pragma once

#include "analysis/wait_graph.h"

/* Leads each join, or wait for a future, that timed out to the thread that had not finished. */
struct error *time_limits_add(struct wait_graph *graph);

/*
 * A thread was started only to wait for a timer, in code that is unknown, and then ended a wait of
 * its parent's. Ruby's Timeout looks so, and so does a thread whose task is to sleep.
 */
bool time_limit_may_be_alarm(const struct profile_span *span, const struct profile_span *other);

/*
 * For any other wait that timed out: the wait of a sibling that got stuck when it began, and
 * outlasted it. That proves nothing. NULL if there is none, or more than one.
 */
const struct profile_span *time_limit_suspect(const struct wait_graph *graph,
					      const struct profile_span *span);
