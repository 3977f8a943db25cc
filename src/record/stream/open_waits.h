/* Waits that have not ended: long ones, and all at a checkpoint and at the end. */
#pragma once

#include "perfdata/tool.h"
#include "record/bpf/bpf_tracer.h"
#include "record/stream/snapshots.h"

enum open_scope {
	/* In case the recorder is killed: after about a second, and at each doubling. */
	OPEN_LONG,
	/* At a checkpoint. One that may yet be sampled is left to end: a part cannot be weighed. */
	OPEN_EXACT,
	OPEN_ALL, /* at the end */
};

/* Set the first three, and zero the rest. */
struct open_waits {
	struct tracer *tracer;
	size_t max_dump_size;
	const struct log *log;

	struct snapshots snapshots;
	struct table found;    /* by tid, between finding and passing */
	struct table reported; /* by tid: how much of its wait is in the stream already */
	struct buffer scratch;
	uint64_t time_ns;
	enum open_scope scope;
	/* Most looks for long waits are only for those that began since. */
	uint64_t unsettled_ns, full_look_ns;
	bool warned;
};

/* Orders the stacks of all that began before time_ns. OPEN_LONG orders its own, a look ahead. */
struct error *open_waits_prepare(struct open_waits *waits, uint64_t time_ns);
/* Finds those that began before time_ns. */
struct error *open_waits_find(struct open_waits *waits, uint64_t time_ns, enum open_scope scope);
/* Then, once the chain has all that is earlier, gives it these. */
struct error *open_waits_pass(struct open_waits *waits, struct tool *chain);
/* Last, and only at the end: the totals of every thread that is left. */
struct error *open_waits_pass_totals(struct open_waits *waits, struct tool *chain);
/*
 * For each wait that the BPF program writes. Takes off it what has been given already, and mends a
 * dump whose pages had left memory. *wire may then be another record, or NULL if nothing is left.
 */
struct error *open_waits_end(struct open_waits *waits, struct wire_record **wire);
void open_waits_release(struct open_waits *waits);
