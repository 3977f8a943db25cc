/* The thread that runs a drain: when a ring asks, when a round is due, and when it is told to. */
#pragma once

#include <sys/types.h>

#include "locate/locator.h"
#include "record/stream/drain.h"

enum drain_thread_order {
	DRAIN_RUN = 1 << 0, /* until this, the thread leaves the drain alone */
	DRAIN_TIMED_CHECKPOINT = 1 << 1,
	DRAIN_REQUESTED_CHECKPOINT = 1 << 2,
	DRAIN_STOP = 1 << 3,
};

struct drain_thread;

/* Borrows drain and locator. */
struct error *drain_thread_new(struct drain *drain, struct locator *locator,
			       uint64_t forget_interval_ns, struct drain_thread **out);
pid_t drain_thread_id(const struct drain_thread *runner);
void drain_thread_tell(struct drain_thread *runner, enum drain_thread_order order);
/* Becomes readable when the drain has failed. The tracer is detached by then. */
int drain_thread_failure_fd(const struct drain_thread *runner);
/* Ends the thread, and gives its failure if it had one. */
struct error *drain_thread_stop(struct drain_thread *runner);
void drain_thread_free(struct drain_thread *runner);

DEFINE_CLEANUP(struct drain_thread *, drain_thread_free)
