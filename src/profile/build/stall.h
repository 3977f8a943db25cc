/* Watches a stream for a long wait that is not idle, in bounded memory. */
#pragma once

#include "locate/locator.h"

struct stall_watch;

/* Borrows machine and locator. */
struct error *stall_watch_new(struct machine *machine, struct locator *locator, uint64_t trigger_ns,
			      struct stall_watch **out);
void stall_watch_free(struct stall_watch *watch);
/*
 * Takes in every record, after the unwind tool, and says whether this one is such a wait. Of a wait
 * that checkpoints split, it is the one part in which the trigger is passed.
 */
struct error *stall_watch_record(struct stall_watch *watch, const struct record *rec,
				 bool *stalled);

DEFINE_CLEANUP(struct stall_watch *, stall_watch_free)
