/* Finds the bytes of a mapped file: the very ones that were recorded, or none. */
#pragma once

#include "base/log.h"
#include "machine/machine.h"

struct locator_options {
	const char *cache_dir; /* NULL: $PERF_BUILDID_DIR, else ~/.debug */
	bool read_only_cache;  /* -N */
	const char *symfs;
	bool live; /* the stream's pids are this machine's, now */
	const struct log *log;
};

struct locator;

struct error *locator_new(const struct locator_options *options, struct locator **out);
void locator_free(struct locator *locator);

/*
 * Gets hold of a file that was just mapped, while it still exists. The one call that may come
 * from a second thread; it is cheap for a file already seen.
 */
void locator_pin(struct locator *locator, const struct mmap_fields *mmap);

/*
 * Opens a regular file, the vdso, or for the kernel its kallsyms, for pread. The caller closes it.
 * process may be NULL. The error says why there is none, and is no reason to stop.
 */
struct error *locator_open(struct locator *locator, const struct process *process,
			   const struct file *file, int *fd);
/* The same for the running kernel's kallsyms: the cache's copy if it is current, being faster. */
struct error *locator_open_running_kallsyms(struct locator *locator, int *fd);
/* A separate debug file, by build id or else by debug link (which may be NULL); or -1. */
int locator_open_debug_file(struct locator *locator, const struct file *file,
			    const struct build_id *id, const char *debug_link);
/* Opens a regular file as a live or recently ended process would see the path. */
struct error *locator_open_in_root(struct locator *locator, uint32_t pid, const char *path,
				   int *fd);

DEFINE_CLEANUP(struct locator *, locator_free)
