/* Captures the frames of a thread that still waits, which BPF cannot read. It may block. */
#pragma once

#include "base/buffer.h"

/* Appends a WIRE_PYTHON_SECTIONS and the WIRE_PYTHON_CODES that must go ahead, or nothing. */
void python_capture_remote(uint32_t tid, uint64_t thread_pointer, struct buffer *stack,
			   struct buffer *codes);
