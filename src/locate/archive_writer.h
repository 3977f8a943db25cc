/* Writes a tar file compressed with zstd. */
#pragma once

#include "base/error.h"

struct archive_writer;

/* Borrows fd. */
struct error *archive_writer_new(int fd, struct archive_writer **out);
/* Adds the whole of a regular file. */
struct error *archive_writer_add(struct archive_writer *writer, const char *name, int fd);
struct error *archive_writer_link(struct archive_writer *writer, const char *name,
				  const char *target);
struct error *archive_writer_finish(struct archive_writer *writer);
void archive_writer_free(struct archive_writer *writer);

DEFINE_CLEANUP(struct archive_writer *, archive_writer_free)
