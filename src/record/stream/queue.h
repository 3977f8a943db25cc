/*
 * The tool that runs its delegate on a thread of its own. It never blocks: whoever feeds it watches
 * the backlog. The delegate's failure is the result of a later call.
 */
#pragma once

#include <sys/types.h>

#include "perfdata/tool.h"

struct queue;

/* *out lives as long as the chain. */
struct error *queue_tool_push(struct tool **chain, struct queue **out);
/* Hands over what has gathered. That also happens by itself, a batch at a time. */
struct error *queue_flush(struct queue *queue);
/* Flushes, and waits until the delegate has had it all. */
struct error *queue_wait(struct queue *queue);
/* Whether a RECORD_URGENT has come since the last flush. */
bool queue_is_urgent(const struct queue *queue);
/* The bytes that the delegate has yet to take. */
size_t queue_backlog(const struct queue *queue);
/* Known after queue_wait. */
pid_t queue_thread_id(const struct queue *queue);
