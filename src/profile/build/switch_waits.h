/*
 * The waits in a recording of perf's that has each switch: sched:sched_switch with --switch-events
 * or on all CPUs, as hotspot and `perf sched record` make.
 */
#pragma once

#include "perfdata/tracepoint_format.h"
#include "profile/build/resolved_sample.h"

/* Zeroed is empty. */
struct switch_waits {
	struct tracepoint_field prev_pid, prev_state, next_pid, woken_pid, flags;
	/* CPUs' records come out of order, so they are paired at the end. */
	ARRAY(struct switch_moment) moments;
	struct table tids; /* from the kernel's ids, which tracepoints have, to the samples' */
	bool sees_returns; /* each return to a CPU is in the file */
};

/* Takes in every record that is no sample. */
struct error *switch_waits_update(struct switch_waits *waits, const struct record *rec);
/* `who` has the sample's thread, name and stack; or is NULL for an idle CPU or an unknown task. */
struct error *switch_waits_add_switch(struct switch_waits *waits, const struct sample *sample,
				      const struct resolved_sample *who);
struct error *switch_waits_add_wake(struct switch_waits *waits, const struct sample *sample,
				    const struct resolved_sample *who);
/* Gives `add` each wait, without its origin. Those that are still open last until end_ns. */
struct error *switch_waits_finish(struct switch_waits *waits, uint64_t end_ns,
				  struct error *(*add)(void *context, struct resolved_sample *wait),
				  void *context);
void switch_waits_release(struct switch_waits *waits);
