/* What an open wait's system call points to. BPF can read only the running task's memory. */
#pragma once

#include <offcpu_wire.h>

#include "base/buffer.h"

/* Appends the bytes of a WIRE_CALL_MEMORY section, or nothing. May block on the task's memory. */
void call_memory_read(uint32_t tid, const struct wire_call *call, struct buffer *out);
