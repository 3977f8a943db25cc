/* Finds the bytes of a mapped file: the very ones that were recorded, or none. */
#pragma once

#include "base/log.h"
#include "locate/pins.h"
#include "locate/running_kernel.h"
#include "machine/machine.h"
#include "objfile/kallsyms.h"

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

/* Its parts, for those who need no more. They are borrowed. */
struct pins *locator_pins(struct locator *locator); /* NULL unless live */
struct running_kernel *locator_kernel(struct locator *locator);
struct cache *locator_cache(struct locator *locator); /* NULL where it must be left alone */

/*
 * Opens a stored recording for the reader: a perf.data, "-", or an archive, whose files the locator
 * then finds. It also notes the recording's date, since a file written later is not the recorded
 * one. The caller closes fd.
 */
struct error *locator_open_recording(struct locator *locator, const char *path, int *fd);

/*
 * Opens a regular file, the vdso, or for the kernel its kallsyms, for pread. The caller closes it.
 * process may be NULL. The error says why there is none, and is no reason to stop.
 */
struct error *locator_open(struct locator *locator, const struct process *process,
			   const struct file *file, int *fd);
/* Finds the file's build id, unless it has one, and puts the file in the cache. Errors as above. */
struct error *locator_identify(struct locator *locator, const struct process *process,
			       const struct file *file, struct build_id *id);
/* Those of the running kernel are loaded only once. */
struct error *locator_load_kallsyms(struct locator *locator, const struct file *kernel,
				    struct kallsyms **out);
/* A separate debug file, by build id or else by debug link (which may be NULL); or -1. */
int locator_open_debug_file(struct locator *locator, const struct file *file,
			    const struct build_id *id, const char *debug_link);
/* The same without asking a server. */
int locator_open_local_debug_file(struct locator *locator, const struct file *file,
				  const struct build_id *id, const char *debug_link);
/* Opens a regular file, not a link, as a live or recently ended process would see the path. */
struct error *locator_open_in_root(struct locator *locator, uint32_t pid, const char *path,
				   int *fd);

DEFINE_CLEANUP(struct locator *, locator_free)
