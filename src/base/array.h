/* A growing array of any type. Zeroed is empty; free(array.items) releases it. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

#define ARRAY(type)                     \
	struct {                        \
		type *items;            \
		size_t count, capacity; \
	}

/* Room for `wanted` items in all. False where memory ran out, with the array as it was. */
#define ARRAY_RESERVE(array, wanted)                                                           \
	((wanted) <= (array).capacity || array_grow(&(array).items, &(array).capacity, wanted, \
						    sizeof(__typeof__(*(array).items))))

/* Appends a value. False where memory ran out. */
#define ARRAY_PUSH(array, ...)                      \
	(ARRAY_RESERVE(array, (array).count + 1) && \
	 ((array).items[(array).count] = (__VA_ARGS__), (array).count++, true))

/* Declares `item`, a pointer to each element in turn. */
#define ARRAY_FOR_EACH(item, array)                            \
	for (__typeof__(&*(array).items) item = (array).items; \
	     item && item < (array).items + (array).count; item++)

#define ARRAY_SORT(array, compare) \
	array_sort((array).items, (array).count, sizeof(__typeof__(*(array).items)), compare)

/* For a local array. */
#define AUTO_ARRAY __attribute__((cleanup(array_cleanup)))

bool array_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size);
void array_sort(void *items, size_t count, size_t item_size,
		int (*compare)(const void *, const void *));
void array_cleanup(void *array);
