/* The files that a recording is written to: one, or a series with a time stamp in each name. */
#pragma once

#include "base/array.h"
#include "base/log.h"
#include "base/output_file.h"
#include "perfdata/tool.h"

/* Set the first four, and zero the rest. */
struct pieces {
	const char *path;
	int zstd_level;
	size_t max_kept; /* of those with a time stamp; 0: all */
	const struct log *log;

	uint64_t bytes_written; /* by the latest writer */
	uint64_t last_stamp;
	ARRAY(char *) kept;
};

struct error *pieces_open(const char *path, enum output_mode mode, struct output_file **out);
/* Borrows file. A live one is whole at the end of each round. */
struct error *pieces_writer(struct pieces *pieces, const struct output_file *file, bool live,
			    struct tool **out);
/* PATH.YYYYMMDDHHMMSScc, as perf names them, and later than any before. The caller frees it. */
struct error *pieces_next_name(struct pieces *pieces, char **name);
/* Takes the name of one that is complete, and removes the oldest where there are too many. */
struct error *pieces_keep(struct pieces *pieces, char *name);
void pieces_release(struct pieces *pieces);
