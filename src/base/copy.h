/* Copies between regular files, and nameless files to hold the copies. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Fills the empty file `to` with a range of `from`, sharing blocks where the file system can. */
struct error *copy_range(int from, uint64_t offset, uint64_t size, int to);
/* Fills `to` with all that is left in a pipe. */
struct error *copy_stream(int from, int to);
/* A file in memory. data may be NULL. */
struct error *memory_file_new(const void *data, size_t size, int *fd);
/* A file in memory with a range of `from`. */
struct error *memory_file_copy(int from, uint64_t offset, uint64_t size, int *fd);
/* $TMPDIR, else /tmp. */
const char *temporary_directory(void);
/* A nameless file there, or in memory where that cannot be written. */
struct error *temporary_file_new(int *fd);
