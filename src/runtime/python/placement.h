/* Finds the native frame of each call of the interpreter's loop. */
#pragma once

#include <offcpu_wire_python.h>

#include "runtime/interface/runtime.h"
#include "symbolize/symbolizer.h"

/* Zeroed but for the context is ready. */
struct python_placement {
	const struct runtime_context *context;
	struct symbolizer *symbolizer;
	struct table in_loop; /* by location */
};

/* Gives each frame's native index. Those that the native stack does not reach go at its root. */
struct error *python_place_frames(struct python_placement *placement,
				  const struct runtime_sample *sample,
				  const struct wire_python_stack *stack, uint32_t *indices);
/* Whether the native frames show that Python code is being run. */
struct error *python_is_in_loop(struct python_placement *placement,
				const struct runtime_sample *sample, bool *out);
void python_placement_release(struct python_placement *placement);
