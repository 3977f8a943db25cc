/* The source for stored recordings: perf.data in file or pipe mode, from a file or a pipe. */
#pragma once

#include "base/log.h"
#include "perfdata/tool.h"

struct reader_options {
	const struct log *log;
	/* Read a file that ends early up to its last whole record, and warn; else that fails. */
	bool accept_cut;
	/* Every tool of the chain knows RECORD_SAMPLE_RUN. */
	bool sample_runs;
	/* Called now and then. total is 0 for a pipe. */
	void (*progress)(void *context, uint64_t done, uint64_t total);
	void *progress_context;
};

struct reader;

/* Reads the header. Borrows fd. name is for messages; options may be NULL. */
struct error *reader_open_fd(int fd, const char *name, const struct reader_options *options,
			     struct reader **out);
/* The zstd level that a file-mode recording says it has, or 0. */
int reader_zstd_level(const struct reader *reader);
/* Gives the chain every record, then finishes it. */
struct error *reader_run(struct reader *reader, struct tool *chain);
/* Frees the events too, so destroy the chain first. */
void reader_free(struct reader *reader);

DEFINE_CLEANUP(struct reader *, reader_free)
