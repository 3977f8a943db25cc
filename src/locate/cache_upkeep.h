/* What a user does to the cache by hand. */
#pragma once

#include "base/array.h"
#include "locate/cache.h"

struct cache_entry {
	struct build_id id;
	bool unidentified; /* so id is only a key */
	char *directory;   /* "/PATH/ID" */
	uint64_t size;
	int64_t used_ns; /* when a recording last needed it, to the hour */
};

struct cache_listing {
	ARRAY(struct cache_entry) entries; /* by path */
	uint64_t size;
};

struct cache_pruned {
	size_t entries;
	uint64_t bytes, bytes_left;
};

struct error *cache_list(const struct cache *cache, struct cache_listing *out);
void cache_listing_release(struct cache_listing *listing);
/* Adds a binary or a separate debug file. */
struct error *cache_add(struct cache *cache, const char *path, struct build_id *id);
/* Removes the entries that were needed longest ago. It touches no file that is not of an entry. */
struct error *cache_prune(const struct cache *cache, uint64_t max_size, struct cache_pruned *out);

#define AUTO_CACHE_LISTING __attribute__((cleanup(cache_listing_release)))
