/* Each process's command line. */
#pragma once

#include "sections.h"

/* The current task has just begun a new program. SLOT_EXEC has its ids and the time. */
static __always_inline void commands_on_exec(UNUSED void *ctx)
{
}
