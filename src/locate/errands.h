/*
 * A thread for work that may never return, as on a file system whose server has stalled. One who
 * waits too long for an errand leaves that thread behind, and another takes over the rest.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>
#include <sys/types.h>

#include "base/error.h"

/* Set the first three, and zero the rest. */
struct errand {
	void (*run)(struct errand *self);
	void (*free)(struct errand *self); /* from any thread, once nobody needs it */
	_Atomic uint64_t patience_ns;	   /* from its start; `run` may change it */

	enum {
		ERRAND_WAITS,
		ERRAND_RUNS,
		ERRAND_DONE,
		ERRAND_LEFT_BEHIND
	} state;
	bool dropped;
	uint64_t started_ns;
	STAILQ_ENTRY(errand) link;
};

struct errands;

/* The thread keeps only the capabilities to read. */
struct error *errands_new(struct errands **out);
/* Every errand must have been dropped. Does not wait for one that still runs. */
void errands_free(struct errands *errands);
pid_t errands_thread_id(const struct errands *errands);

/* Never waits. Errands are run in order. */
void errands_post(struct errands *errands, struct errand *errand);
/* False where it was given up, and may still be running. */
bool errands_await(struct errands *errands, struct errand *errand);
/* The poster is done with it. */
void errands_drop(struct errands *errands, struct errand *errand);
