/* Finds the bytes of a mapped file: the very ones that were recorded, or none. */
#pragma once

#include "base/log.h"
#include "locate/process_facts.h"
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
/* Borrowed. NULL where it must be left alone. */
struct cache *locator_cache(struct locator *locator);

/*
 * Opens a stored recording for the reader: a perf.data, "-", or an archive, whose files the locator
 * then finds. It also notes the recording's date, since a file written later is not the recorded
 * one. The caller closes fd.
 */
struct error *locator_open_recording(struct locator *locator, const char *path, int *fd);

/*
 * Gets hold of the file of a live PERF_RECORD_MMAP2, while it still exists; other records are
 * passed over. Where the inode was rewritten during the recording, it changes the record's
 * generation, so that each content is a file of its own. time_ns is CLOCK_MONOTONIC, or 0 in a
 * made-up record. The one call that may come from a second thread; it is cheap for a file already
 * seen.
 */
void locator_pin_record(struct locator *locator, void *record, uint64_t time_ns);
/* For that same thread: how many of those calls met a file for the first time, or too late. */
uint64_t locator_new_files(const struct locator *locator);
/* What /proc said of a process when it mapped anonymous code, though it may be gone by now. */
bool locator_process_facts(struct locator *locator, uint32_t pid, struct process_facts *out);
/* Lets go of what ended processes left behind. Call it now and then. */
void locator_sweep(struct locator *locator);

/*
 * Opens a regular file, the vdso, or for the kernel its kallsyms, for pread. The caller closes it.
 * process may be NULL. The error says why there is none, and is no reason to stop.
 */
struct error *locator_open(struct locator *locator, const struct process *process,
			   const struct file *file, int *fd);
/* Finds the file's build id, unless it has one, and puts the file in the cache. Errors as above. */
struct error *locator_identify(struct locator *locator, const struct process *process,
			       const struct file *file, struct build_id *id);
/* The symbols of a kernel, or with NULL of the running one, which are loaded only once. */
struct error *locator_load_kallsyms(struct locator *locator, const struct file *kernel,
				    struct kallsyms **out);
/* Where the running kernel's code is. With a current cache it reads no symbols. */
struct kernel_text locator_kernel_text(struct locator *locator);
/* A separate debug file, by build id or else by debug link (which may be NULL); or -1. */
int locator_open_debug_file(struct locator *locator, const struct file *file,
			    const struct build_id *id, const char *debug_link);
/* Opens a regular file, not a link, as a live or recently ended process would see the path. */
struct error *locator_open_in_root(struct locator *locator, uint32_t pid, const char *path,
				   int *fd);

DEFINE_CLEANUP(struct locator *, locator_free)
