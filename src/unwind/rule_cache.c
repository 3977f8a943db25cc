#include "unwind/rule_cache.h"

#define FIRST_CAPACITY 256
#define KEY_MASK ((UINT64_C(1) << 60) - 1)

/* All that tells one rule from another. Only as many of `saved` count as the rule has. */
struct rule_key {
	uint32_t kind;
	uint8_t derived, switches_stack, has_frame_record, return_register;
	struct value_rule cfa, saved[MAX_REGISTERS];
};

/* The key's place, or the free one where it belongs. */
static struct cached_site *probe(const struct rule_cache *cache, uint64_t key)
{
	size_t at = (key * UINT64_C(0x9e3779b97f4a7c15)) >> 32;

	for (;; at++) {
		struct cached_site *site = &cache->sites[at & (cache->capacity - 1)];

		if (!site->rule || site->key == key)
			return site;
	}
}

struct cached_site *rule_cache_find(const struct rule_cache *cache, uint64_t key)
{
	struct cached_site *site = cache->capacity ? probe(cache, key & KEY_MASK) : NULL;

	return site && site->rule ? site : NULL;
}

static bool grow(struct rule_cache *cache)
{
	struct rule_cache larger = *cache;

	larger.capacity = cache->capacity ? 2 * cache->capacity : FIRST_CAPACITY;
	larger.sites = calloc(larger.capacity, sizeof(*larger.sites));
	if (!larger.sites)
		return false;
	for (size_t i = 0; i < cache->capacity; i++)
		if (cache->sites[i].rule)
			*probe(&larger, cache->sites[i].key) = cache->sites[i];
	free(cache->sites);
	*cache = larger;
	return true;
}

static const struct frame_rule *intern_rule(struct rule_cache *cache, const struct frame_rule *rule)
{
	struct rule_key key = { rule->kind,
				rule->derived,
				rule->switches_stack,
				rule->has_frame_record,
				rule->return_register,
				rule->cfa,
				{ { 0 } } };
	size_t saved_size = rule->count * sizeof(*rule->saved);
	bool added;

	memcpy(key.saved, rule->saved, saved_size);

	struct frame_rule *kept =
		table_intern(&cache->rules, &key, offsetof(struct rule_key, saved) + saved_size,
			     sizeof(*kept), &added);
	if (kept && added) {
		*kept = *rule;
		kept->saved =
			(void *)((char *)table_key(kept, NULL) + offsetof(struct rule_key, saved));
	}
	return kept;
}

struct cached_site *rule_cache_add(struct rule_cache *cache, uint64_t key,
				   const struct frame_rule *rule)
{
	const struct frame_rule *kept = intern_rule(cache, rule);

	if (!kept || (2 * cache->count >= cache->capacity && !grow(cache)))
		return NULL;

	struct cached_site *site = probe(cache, key & KEY_MASK);
	*site = (struct cached_site){ .rule = kept, .key = key & KEY_MASK };
	cache->count++;
	return site;
}

void rule_cache_release(struct rule_cache *cache)
{
	free(cache->sites);
	table_release(&cache->rules);
	*cache = (struct rule_cache){ 0 };
}
