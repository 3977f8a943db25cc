/* The thread that runs a drain: when a ring asks, when a round is due, and when it is told to. */
#pragma once

#include <sys/types.h>

#include "record/stream/drain.h"
#include "locate/locator.h"

enum pump_order {
	PUMP_RUN = 1 << 0, /* until this, the thread leaves the drain alone */
	PUMP_TIMED_CHECKPOINT = 1 << 1,
	PUMP_REQUESTED_CHECKPOINT = 1 << 2,
	PUMP_STOP = 1 << 3,
};

struct pump;

/* Borrows drain and locator. */
struct error *pump_new(struct drain *drain, const struct locator *locator, struct pump **out);
pid_t pump_thread_id(const struct pump *pump);
void pump_tell(struct pump *pump, enum pump_order order);
/* Becomes readable when the drain has failed. The tracer is detached by then. */
int pump_failure_fd(const struct pump *pump);
/* Ends the thread, and gives its failure if it had one. */
struct error *pump_stop(struct pump *pump);
void pump_free(struct pump *pump);

DEFINE_CLEANUP(struct pump *, pump_free)
