/* CPython's frames, which are on the heap. */
#pragma once

#include "sections.h"

static __always_inline void python_capture(UNUSED void *ctx, UNUSED enum slot_kind kind,
					   UNUSED struct thread *thread)
{
}
