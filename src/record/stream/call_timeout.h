/* How long a system call was willing to wait. */
#pragma once

#include <offcpu_wire.h>

#include "base/units.h"

/* 0 for no limit, and where it cannot be told. */
uint64_t call_timeout_ns(const struct wire_call *call, const struct wire_call_memory *memory);
/* To two digits, for a length that was counted back from a deadline: 1998 ms were 2 s. */
uint64_t timeout_rounded(uint64_t ns);
