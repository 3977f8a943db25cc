/* The files that a recording is written to: one, or a series with a time stamp in each name. */
#pragma once

#include "base/array.h"
#include "base/log.h"
#include "base/output_file.h"
#include "base/units.h"
#include "perfdata/tool.h"

/* Set the first four, and zero the rest. */
struct pieces {
	const char *path;
	int zstd_level;
	size_t max_kept; /* of those with a time stamp; 0: all */
	const struct log *log;

	uint64_t bytes_written; /* by the latest writer */
	uint64_t unwritten_ns;	/* of the samples that found no room */
	uint64_t last_stamp;
	ARRAY(char *) kept;
};

/* The disk may have room again soon. */
static inline bool is_lack_of_space(const struct error *err)
{
	return err->os_code == ENOSPC || err->os_code == EDQUOT;
}

/* Borrows file. A live one is whole at the end of each round. */
struct error *pieces_writer(struct pieces *pieces, const struct output_file *file, bool live,
			    struct tool **out);
/* As output_file_settle, with a warning where runs share the name. */
struct error *pieces_settle(struct pieces *pieces, struct output_file *file, const char *suffix);
/* .YYYYMMDDHHMMSScc, as perf names them, and later than any before. */
struct short_text pieces_next_suffix(struct pieces *pieces);
/* Notes that one is complete, and removes the oldest where there are too many. */
struct error *pieces_keep(struct pieces *pieces, const char *suffix);
void pieces_release(struct pieces *pieces);
