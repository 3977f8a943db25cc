#include "base/array.h"

#include <string.h>

#include "base/macros.h"

bool array_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = MAX(MAX(wanted, *capacity * 2), 4);
	void *items;

	memcpy(&items, items_pointer, sizeof(items));
	items = reallocarray(items, grown, item_size);
	if (!items)
		return false;
	memcpy(items_pointer, &items, sizeof(items));
	*capacity = grown;
	return true;
}

void array_sort(void *items, size_t count, size_t item_size,
		int (*compare)(const void *, const void *))
{
	if (count > 1) /* qsort may not be given NULL */
		qsort(items, count, item_size, compare);
}

void array_cleanup(void *array)
{
	void *items;

	memcpy(&items, array, sizeof(items));
	free(items);
}
