/* Rewrites a stored recording into another file, or in place. */
#pragma once

#include "tool/inject_chain.h"

/* For zstd_level: that of an input which is replaced, else none. */
#define INJECT_LEVEL_UNCHANGED (-1)

struct inject_job {
	const char *input, *output;
	struct inject_options tools;
	struct locator_options files;
	int zstd_level;
	bool keeps_old_output; /* as OUTPUT.old, unless that is the input */
	void (*progress)(void *context, uint64_t done, uint64_t total);
	void *progress_context;
	/* Pushes a tool of the caller's, which sees what the file gets. May be NULL. */
	struct error *(*push_tool)(const void *context, struct tool **chain);
	const void *push_context;
};

/* A file appears only once it is whole. */
struct error *inject_run(const struct inject_job *job);
