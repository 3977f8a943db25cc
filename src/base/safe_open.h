/*
 * Opens paths that others chose. Only a regular file on a real file system is ever opened, so no
 * FIFO or device can block us or feel it. These give -1 and set errno on failure: ENODEV for
 * anything that is not such a file.
 */
#pragma once

#include "base/error.h"

/* For reading. */
int open_regular(const char *path);
/* The same with `root` as "/": neither ".." nor a link leads out of it. */
int open_regular_in(int root, const char *path);
/* The same, but that the last component must not be a link: anyone can plant one in /tmp. */
int open_regular_nofollow_in(int root, const char *path);
/* Only finds what is there, of any type, and gives an O_PATH descriptor. */
int resolve_in(int root, const char *path);
/* Another descriptor of the same file, at its start. */
int reopen(int fd);
/* The cause alone, in words that fit these calls. */
struct error *open_error(int os_code);
