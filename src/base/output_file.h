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
/* Another, named as a seekable one plus a suffix. Makes its directory if that is gone. */
struct error *output_file_open_beside(const struct output_file *first, const char *suffix,
				      enum output_mode mode, struct output_file **out);
struct error *output_file_commit(struct output_file *file);
/*
 * For a complete file that was open for long: gives it its name and the suffix, though it or its
 * directory was removed or renamed meanwhile. Says if another had taken the name since the commit.
 */
struct error *output_file_settle(struct output_file *file, const char *suffix, bool *displaced);
/* Makes an existing file NAME.old, so that nobody takes it for a new one. */
struct error *output_file_retire(const char *path);
void output_file_free(struct output_file *file);

DEFINE_CLEANUP(struct output_file *, output_file_free)
