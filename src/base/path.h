/* The paths that users give, in which "-" is a standard stream. */
#pragma once

#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

static inline bool path_is_standard(const char *path)
{
	return strcmp(path, "-") == 0;
}

/* For messages. */
static inline const char *input_name(const char *path)
{
	return path_is_standard(path) ? "standard input" : path;
}

static inline const char *output_name(const char *path)
{
	return path_is_standard(path) ? "standard output" : path;
}

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether writing the output would replace the input, whose status that leaves. */
static inline bool output_replaces(const char *output, const char *input, struct stat *status)
{
	struct stat replaced;

	return !path_is_standard(input) && !path_is_standard(output) && stat(input, status) == 0 &&
	       S_ISREG(status->st_mode) && stat(output, &replaced) == 0 &&
	       is_same_file(status, &replaced);
}
