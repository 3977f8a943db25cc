/* Where a reading command writes, and in which of its formats. */
#pragma once

#include "base/output_file.h"
#include "output/format.h"

/* Zeroed is standard output. */
struct output {
	const char *path, *format_name; /* as typed, or NULL */
	struct format_options options;
	struct buffer title;
	/* Once it is open: */
	struct output_file *file;
	FILE *stream;
};

void output_release(struct output *output);
/* Takes -o, -f, --top and --title, and passes over any other. */
struct error *output_option(struct output *output, int option, const char *value);

/*
 * The place in names, which ends with NULL, of what -f says; without -f, of what the path's
 * extension suggests; else 0.
 */
struct error *output_choose_format(const struct output *output, const char *const *names,
				   size_t *chosen);
bool output_is_terminal(const struct output *output);

/* Sets the width and colours that suit it. It may be none of the recordings. */
struct error *output_open(struct output *output, const char *const *recordings, size_t count);
/* Checks the stream, and gives the file its name. */
struct error *output_commit(struct output *output);
