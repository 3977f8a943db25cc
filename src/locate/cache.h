/*
 * The build-id cache, in perf's layout: PATH/ID/NAME, with a link to PATH/ID from
 * .build-id/XX/REST. Nothing is written through a link, and a file appears whole or not at all.
 */
#pragma once

#include "base/log.h"
#include "perfdata/sideband.h"

#define CACHE_LINKS ".build-id"
#define CACHE_ELF "elf"
#define CACHE_DEBUG "debug"
#define CACHE_VDSO "vdso"
#define CACHE_KALLSYMS "kallsyms"
/* A file that has no id. Its entry is named by a key in place of one, and has no link. */
#define CACHE_UNIDENTIFIED "no-build-id"

struct cache;

/* What to store, and under which names. */
struct cache_item {
	const char *path; /* as it was mapped; any text is safe */
	struct build_id id;
	const char *name; /* such as CACHE_ELF */
	int fd;
};

/* NULL is $PERF_BUILDID_DIR, else ~/.debug: under sudo, that of the user who ran it. */
struct error *cache_new(const char *directory, struct cache **out);
/* Gives another reference, which any thread may free. */
struct cache *cache_share(struct cache *cache);
void cache_free(struct cache *cache);
const char *cache_path(const struct cache *cache);
/* Borrowed. -1 while the cache does not exist. */
int cache_directory(const struct cache *cache);

/* Whether it has a copy of its own of this binary, no more stripped. Cheap, and thread-safe. */
bool cache_has(const struct cache *cache, const struct build_id *id, uint64_t size);
/*
 * The same, and with the same function names: the linker leaves those out of an id, so a rename
 * keeps it. This reads both files, if they have names.
 */
bool cache_has_twin(const struct cache *cache, const struct build_id *id, int fd, uint64_t size);
/* Opens a file of an entry, or gives -1. The caller checks what is in it. */
int cache_open(const struct cache *cache, const struct build_id *id, const char *name);
int cache_open_unidentified(const struct cache *cache, const char *path,
			    const struct build_id *key);
/* Notes that a file from cache_open was needed, which `cache prune` goes by. */
void cache_touch(int fd);
/* Replaces the file of that name. */
struct error *cache_store(struct cache *cache, const struct cache_item *item);

/* Appends PATH/ID, made safe to use under a directory. */
void cache_entry_path(struct buffer *out, const char *path, const struct build_id *id);

struct cache_link {
	char text[sizeof(CACHE_LINKS "/xx/") + 2 * BUILD_ID_MAX_SIZE + 40];
};

/* .build-id/XX/REST, with the suffix. */
struct cache_link cache_link(const struct build_id *id, const char *suffix);

DEFINE_CLEANUP(struct cache *, cache_free)
