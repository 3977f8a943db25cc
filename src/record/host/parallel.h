/* Work that several threads share. */
#pragma once

#include <stddef.h>

/*
 * Calls run(context, index) for each index below `count`, from the lowest up, on this thread and on
 * up to `threads` - 1 more. Where a thread cannot be had, the others do its share.
 */
void parallel_for(size_t count, size_t threads, void (*run)(void *context, size_t index),
		  void *context);
