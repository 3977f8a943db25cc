/* The stack that a thread has left for another, as for a call from Go into C. */
#pragma once

#include "sections.h"

static __always_inline void second_stack_capture(UNUSED void *ctx, UNUSED enum slot_kind kind)
{
}
