/*
 * A file that we write, safely in a directory that others can write to: never through a planted
 * link, and never leaving an old file half replaced. Under sudo it belongs to the user who ran
 * sudo. "-" is standard output, and a device or FIFO that the user names is written as it is.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

enum output_mode {
	OUTPUT_ATOMIC,	 /* takes its name at commit; without one nothing changes */
	OUTPUT_KEEP_OLD, /* the same, and the commit makes an existing file NAME.old */
};

struct output_file {
	int fd;	       /* stays open after the commit, so a growing file can commit early */
	bool seekable; /* a regular file of our own, so perf.data's file mode can be used */
	const char *path;
};

struct error *output_file_open(const char *path, enum output_mode mode, mode_t permissions,
			       struct output_file **out);
struct error *output_file_commit(struct output_file *file);
void output_file_free(struct output_file *file);

DEFINE_CLEANUP(struct output_file *, output_file_free)
