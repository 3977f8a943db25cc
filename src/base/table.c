#include "base/table.h"

#include <stdalign.h>
#include <stdint.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define HASH_NONFATAL_OOM 1
#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)XXH3_64bits(key, size))
#include <uthash.h>

#include "base/macros.h"

struct table_entry {
	UT_hash_handle hh;
	alignas(max_align_t) uint8_t value[]; /* then the key */
};

static struct table_entry *entry_of(const void *value)
{
	return container_of(value, struct table_entry, value);
}

static void *value_of(struct table_entry *entry)
{
	return entry ? entry->value : NULL;
}

void *table_find(const struct table *table, const void *key, size_t key_size)
{
	struct table_entry *entry;

	HASH_FIND(hh, table->head, key ? key : "", key_size, entry);
	return value_of(entry);
}

void *table_intern(struct table *table, const void *key, size_t key_size, size_t value_size,
		   bool *added)
{
	void *value = table_find(table, key, key_size);

	if (added)
		*added = !value;
	if (value)
		return value;

	size_t key_offset = ALIGN_UP(value_size, 8);
	struct table_entry *entry = calloc(1, sizeof(*entry) + key_offset + key_size + 1);
	if (!entry)
		return NULL;
	if (key)
		memcpy(entry->value + key_offset, key, key_size);
	HASH_ADD_KEYPTR(hh, table->head, entry->value + key_offset, key_size, entry);
	if (!entry->hh.tbl) { /* how uthash says that it could not grow */
		free(entry);
		return NULL;
	}
	return entry->value;
}

void table_remove(struct table *table, void *value)
{
	struct table_entry *entry = entry_of(value);

	HASH_DELETE(hh, table->head, entry);
	free(entry);
}

const void *table_key(const void *value, size_t *key_size)
{
	const struct table_entry *entry = entry_of(value);

	if (key_size)
		*key_size = entry->hh.keylen;
	return entry->hh.key;
}

size_t table_count(const struct table *table)
{
	return HASH_COUNT(table->head);
}

void *table_first(const struct table *table)
{
	return value_of(table->head);
}

void *table_next(const void *value)
{
	return value_of(entry_of(value)->hh.next);
}

void table_release(struct table *table)
{
	struct table_entry *entry = table->head;

	HASH_CLEAR(hh, table->head);
	while (entry) {
		struct table_entry *next = entry->hh.next;

		free(entry);
		entry = next;
	}
}
