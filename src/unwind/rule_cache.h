/*
 * The rules of one file, by site. Every frame of every stack looks one up, mostly from cold memory,
 * so the sites are in one flat array, and the many that have the same rule share it.
 */
#pragma once

#include "base/table.h"
#include "unwind/frame_rule.h"

enum answer {
	UNASKED,
	NO,
	YES
};

struct cached_site {
	const struct frame_rule *rule; /* NULL in a free place */
	uint64_t key : 60;
	uint64_t is_return : 2, follows_clone : 2; /* enum answer */
};

/* Zeroed is empty. */
struct rule_cache {
	struct cached_site *sites;
	size_t count, capacity; /* a power of two */
	struct table rules;
};

/* A site is valid until the next addition, and a rule until the release. NULL for none. */
struct cached_site *rule_cache_find(const struct rule_cache *cache, uint64_t key);
/* Copies the rule. NULL where memory ran out. */
struct cached_site *rule_cache_add(struct rule_cache *cache, uint64_t key,
				   const struct frame_rule *rule);
void rule_cache_release(struct rule_cache *cache);
