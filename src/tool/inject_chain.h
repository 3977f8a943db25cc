/* The tools that rewrite a stored recording, put together for one pass. */
#pragma once

#include "tool/buildid.h"

struct inject_options {
	enum buildid_style style;
	const char *known_ids; /* the argument of --known-build-ids, or NULL */
	bool convert_callchain, sched_stat, jit;
	const struct log *log;
};

/* Pushes them as one tool. Borrows locator, which should be the one that opened the recording. */
struct error *inject_chain_push(struct tool **chain, struct locator *locator,
				const struct inject_options *options);
/* Whether those tools know RECORD_SAMPLE_RUN, as the writer does. */
bool inject_chain_takes_runs(const struct inject_options *options);
