/* Moves records from the rings to the chain, and accounts for those that did not make it. */
#pragma once

#include "perfdata/scheduling.h"
#include "record/events/events.h"
#include "record/events/merge.h"
#include "record/stream/open_waits.h"
#include "record/stream/queue.h"

/* Set the first five, zero the rest, and call drain_init. All is borrowed. */
struct drain {
	struct events *events;
	struct tracer *tracer;
	struct tool *chain;
	struct queue *queue; /* somewhere in the chain */
	struct open_waits open_waits;

	struct merge merge;
	size_t round_records;
	uint64_t stopped_ns;
	struct note loss;		 /* not yet given */
	struct wire_loss bpf_loss;	 /* given already */
	struct threshold_note threshold; /* the same */
};

struct error *drain_init(struct drain *drain);
void drain_release(struct drain *drain);

/* Takes all that the rings have by now. */
struct error *drain_rings(struct drain *drain);
/* Lets the chain leave its output whole. */
struct error *drain_end_round(struct drain *drain);
/* Gives the chain as much of each long wait as has passed, in case we are killed. */
struct error *drain_long_waits(struct drain *drain);
/* Gives the chain the waits that are open too, and then a RECORD_CHECKPOINT. */
struct error *drain_checkpoint(struct drain *drain, uint16_t why);
/* Stops and detaches the tracer, and gives the chain the rest of the recording. */
struct error *drain_to_the_end(struct drain *drain);
