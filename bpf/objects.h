/* The system call that a wait is in, and what it was made on. */
#pragma once

#include "sections.h"

static __always_inline void objects_capture(UNUSED void *ctx, UNUSED enum slot_kind kind,
					    UNUSED struct thread *thread)
{
}
