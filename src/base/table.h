/*
 * A hash table from any bytes to a value that lives in the table and never moves. Zeroed is empty.
 * It iterates in the order of insertion. A key that is a struct must have no unset padding.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct table {
	struct table_entry *head;
};

/* The value under the key, or NULL. */
void *table_find(const struct table *table, const void *key, size_t key_size);
/* The value under the key, added zeroed if it was absent. NULL where memory ran out. */
void *table_intern(struct table *table, const void *key, size_t key_size, size_t value_size,
		   bool *added /* may be NULL */);
void table_remove(struct table *table, void *value);
/* The table's own copy of a value's key: aligned to 8, with a zero byte after it. */
const void *table_key(const void *value, size_t *key_size /* may be NULL */);
size_t table_count(const struct table *table);
void *table_first(const struct table *table);
void *table_next(const void *value);
/* Empties the table. What the values point to is the caller's to free first. */
void table_release(struct table *table);

#define AUTO_TABLE __attribute__((cleanup(table_release)))

/* Declares `value`, a pointer to each value in turn. The body may remove that one. */
#define TABLE_FOR_EACH(type, value, table)                    \
	for (type *value = table_first(table), *value##_next; \
	     value && (value##_next = table_next(value), true); value = value##_next)
