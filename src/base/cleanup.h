/* Scope frees things; TAKE hands ownership on. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* After DEFINE_CLEANUP(struct x *, x_free), write `AUTO(x_free) struct x *x = NULL;`. */
#define DEFINE_CLEANUP(type, release)                     \
	static inline void release##_cleanup(type *owner) \
	{                                                 \
		if (*owner)                               \
			release(*owner);                  \
	}
#define AUTO(release) __attribute__((cleanup(release##_cleanup)))

static inline void free_cleanup(void *owner)
{
	free(*(void **)owner);
}

/* Closes an open descriptor and marks it closed. Keeps errno. */
static inline void fd_close(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

DEFINE_CLEANUP(FILE *, fclose)
DEFINE_CLEANUP(DIR *, closedir)

#define AUTO_FREE AUTO(free)
#define AUTO_CLOSE __attribute__((cleanup(fd_close)))

#define TAKE_LEAVING(owner, empty)                  \
	({                                          \
		__typeof__(owner) taken_ = (owner); \
		(owner) = (empty);                  \
		taken_;                             \
	})
#define TAKE(owner) TAKE_LEAVING(owner, NULL)
#define TAKE_FD(owner) TAKE_LEAVING(owner, -1)
