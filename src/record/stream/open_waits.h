/* Waits that have not ended, at a checkpoint and at the end. A deadlock is one of them. */
#pragma once

#include "base/table.h"
#include "perfdata/tool.h"
#include "record/bpf/bpf_tracer.h"
#include "record/host/remote_read.h"

/* A wait that has lasted this long is worth writing before it ends. */
#define LONG_WAIT_NS (10 * NS_PER_S)

enum open_scope {
	/* Each time that a long wait has doubled, so that a killed recorder has half of it. */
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

	struct table found; /* by tid, between the two steps */
	struct buffer sections;
	struct remote_read stacks;
	struct table reported; /* by tid: how much of its wait is in the stream already */
	uint64_t time_ns, previous_time_ns;
	enum open_scope scope;
	bool warned;
};

/* First, finds those that began before time_ns, with their stacks. */
struct error *open_waits_find(struct open_waits *waits, uint64_t time_ns, enum open_scope scope);
/* Then, once the chain has all that is earlier, gives it these. */
struct error *open_waits_pass(struct open_waits *waits, struct tool *chain);
/* Last, and only at the end: the totals of every thread that is left. */
struct error *open_waits_pass_totals(const struct open_waits *waits, struct tool *chain);
/* Takes off a wait what has been given of it already. False where nothing is left. */
bool open_waits_clip(const struct open_waits *waits, struct wire_record *wire);
void open_waits_release(struct open_waits *waits);
