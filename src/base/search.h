/* Binary search in an ARRAY that is sorted by one field. */
#pragma once

#include <stddef.h>

/* How many items have `field` at or below the key. The last of them is the one that may hold it. */
#define COUNT_UP_TO(array, field, key)                              \
	({                                                          \
		size_t low_ = 0, high_ = (array).count;             \
		while (low_ < high_) {                              \
			size_t middle_ = low_ + (high_ - low_) / 2; \
			if ((array).items[middle_].field <= (key))  \
				low_ = middle_ + 1;                 \
			else                                        \
				high_ = middle_;                    \
		}                                                   \
		low_;                                               \
	})
