/*
 * Deferred callchains, of `perf record --call-graph fp,defer`. A sample's callchain ends with a
 * marker and a cookie, and the user's frames come in a record of their own, once the thread leaves
 * the kernel.
 */
#pragma once

#include "perfdata/sample.h"
#include "perfdata/tool.h"

#define RECORD_CALLCHAIN_DEFERRED 22
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* Fills `who` and `callchain`, which has no marker. */
struct error *deferred_parse(const struct record *rec, uint64_t *cookie, struct sample *out);

/*
 * Gives each such sample its user frames, or a cut stack where they never come. Records keep their
 * order. For readers: what it passes on no longer fits its attr.
 */
struct error *deferred_tool_push(struct tool **chain);
