/* Hands the unwinder the copy of a second stack, which comes just ahead of its sample. */
#pragma once

#include <offcpu_wire_second_stack.h>

#include "runtime/interface/runtime.h"

extern const struct runtime second_stack_runtime;

/* Appends an open wait's WIRE_SECOND_STACK section, or nothing. May block on the thread's memory.
 */
void second_stack_capture_remote(uint32_t tid, const struct wire_stack_clues *clues,
				 struct buffer *out);
