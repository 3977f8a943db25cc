/* A new file that has no name until it is whole, so that nobody sees it half written. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Starts the name of one that a crash left behind, where it could not be nameless. */
#define STAGED_FILE_PREFIX ".offcpu-rec-"

struct staged_file {
	int fd;
	int directory; /* borrowed */
	char temporary_name[32];
};

#define STAGED_FILE_INIT                  \
	{                                 \
		.fd = -1, .directory = -1 \
	}

/* These give -1 and set errno on failure. */
int staged_file_create(struct staged_file *file, int directory, mode_t permissions);
/* Replaces whatever has the name, in one step. The file stays open. */
int staged_file_publish(struct staged_file *file, const char *name);
void staged_file_release(struct staged_file *file);

#define AUTO_STAGED_FILE __attribute__((cleanup(staged_file_release)))

/* Replaces whatever has the name with a symbolic link, in one step. */
int staged_link(int directory, const char *name, const char *target);

struct fd_path {
	char text[32];
};

/* A path that names whatever the descriptor is open on. */
struct fd_path fd_path(int fd);
