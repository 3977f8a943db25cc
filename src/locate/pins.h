/* Files that were mapped during a recording, caught before they could vanish. Thread-safe. */
#pragma once

#include <sys/stat.h>

#include "locate/cache.h"
#include "locate/process_facts.h"
#include "machine/file.h"

struct pins;

/* What was caught of a file. The id may be known without the bytes. */
struct pinned {
	int fd; /* the caller's to close; or -1 */
	struct build_id id;
	bool is_copy, is_cached;
};

struct error *pins_new(struct cache *cache, struct pins **out);
void pins_free(struct pins *pins);

/*
 * Gets hold of the file of a live PERF_RECORD_MMAP2, while it still exists; other records are
 * passed over. Where the inode was rewritten during the recording, it changes the record's
 * generation, so that each content is a file of its own. time_ns is CLOCK_MONOTONIC, or 0 in a
 * made-up record.
 */
void pins_take_record(struct pins *pins, void *record, uint64_t time_ns);
/*
 * From now on that call never waits: it leaves the work to a thread, and a ticket in the record.
 * Each record must then come to pins_await_record, in order, before anything reads its inode.
 */
struct error *pins_defer(struct pins *pins);
/* Takes a record of any type. One with a ticket is waited for, within a deadline, and made anew. */
struct error *pins_await_record(struct pins *pins, struct record *rec, struct buffer *scratch);
/* 0 without one. */
pid_t pins_thread_id(const struct pins *pins);
/* False where the file's server does not answer, so that touching its path might wait for ever. */
bool pins_can_reach(struct pins *pins, uint32_t pid /* that maps it, or 0 */,
		    const struct file *file);
/* How many of those calls met a file for the first time, or too late. */
uint64_t pins_new_files(const struct pins *pins);
struct pinned pins_open(struct pins *pins, const struct inode_id *inode);
/* The cache has the file now, so a copy need not be kept. */
void pins_settle(struct pins *pins, const struct inode_id *inode);
/* Whether a file with this inode still has the bytes that it had when it was mapped. */
bool pins_unchanged(const struct pins *pins, const struct stat *status,
		    const struct inode_id *inode);
/* As roots_open and roots_open_recent. */
int pins_open_root(struct pins *pins, uint32_t pid);
int pins_open_recent_root(struct pins *pins, size_t index);
/* What /proc said of a process when it mapped anonymous code, though it may be gone by now. */
bool pins_process_facts(struct pins *pins, uint32_t pid, struct process_facts *out);
/* Lets go of what ended processes left behind. Call it now and then. */
void pins_sweep(struct pins *pins);
