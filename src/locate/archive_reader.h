/*
 * Reads an archive into nameless temporary files. A member's name is only ever a key in a table,
 * so no name or link in an archive can touch the file system.
 */
#pragma once

#include "machine/file.h"

struct archive;

/* Whether a file or pipe starts as an archive does. Consumes nothing. */
bool archive_detect(int fd);
/* Borrows fd. The caller closes `recording`. */
struct error *archive_read(int fd, struct archive **out, int *recording);
void archive_free(struct archive *archive);

/* These give -1 where the archive, which may be NULL, lacks the file. name is as in the cache. */
int archive_open_entry(struct archive *archive, const struct build_id *id, const char *name);
int archive_open_unidentified(struct archive *archive, const struct file *file);
/* A file that no mapping names, such as a JIT's map. */
int archive_open_path(struct archive *archive, const char *path);

/* Appends the name of the member for a file with no build id. */
void archive_name_unidentified(struct buffer *out, const struct file *file);

DEFINE_CLEANUP(struct archive *, archive_free)
