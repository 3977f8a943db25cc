/* The copies that were kept of mapped files: in the cache, and in the archive that is being read.
 */
#pragma once

#include "locate/archive_reader.h"
#include "locate/cache.h"

struct file_store {
	struct cache *cache;
	struct archive *archive; /* NULL until one is opened */
	bool read_only;
	const struct log *log;
	bool warned;
};

/* The cache, or NULL where it must be left alone. */
struct cache *file_store_writable(const struct file_store *store);
/* An ELF file with this id, or -1. name is such as CACHE_ELF. */
int file_store_open(const struct file_store *store, const struct build_id *id, const char *name);
/* The cache's copy of a file that has no id, or -1. */
int file_store_open_unidentified(const struct file_store *store, const struct file *file);
/* Takes the outcome of a write to the cache, warns of the first failure, and gives success. */
bool file_store_note(struct file_store *store, struct error *err);
void file_store_release(struct file_store *store);
