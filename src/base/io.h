/* Whole reads and writes on descriptors. */
#pragma once

#include "base/buffer.h"

/* The error is "cannot write: CAUSE"; the caller adds the name. */
struct error *write_all(int fd, const void *data, size_t size);
struct error *pwrite_all(int fd, const void *data, size_t size, uint64_t offset);

/* Whether a call that failed should be made again. On a non-blocking pipe, it polls first. */
bool io_may_retry(int fd, short event);
/* For fewer, larger transfers. Does nothing to what is no pipe. */
void pipe_enlarge(int fd);

/* Appends all that is left in fd, refusing more than limit bytes. */
struct error *read_to_end(int fd, size_t limit, struct buffer *out);
/* The same for a path that the user or the kernel names; the error names it. */
struct error *read_file(const char *path, size_t limit, struct buffer *out);

/* False for standard input, a pipe, and all else that is no regular file. */
bool can_be_read_again(const char *path);
