/* The sink that writes perf.data. */
#pragma once

#include "base/log.h"
#include "perfdata/tool.h"

struct writer_options {
	int fd;		  /* borrowed */
	const char *name; /* for messages */
	bool pipe_mode;
	int zstd_level; /* 0: none */
	/* At each finished round, leave the output whole: with its header, names and build ids. */
	bool live;
	uint64_t *bytes_written; /* kept up to date; may be NULL */
	const struct log *log;
};

struct error *writer_new(const struct writer_options *options, struct tool **out);
