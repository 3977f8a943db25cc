/* Keeps the perf map files of live processes with the recording, as notes. */
#pragma once

#include "locate/locator.h"

/* Goes after the unwind tool. Borrows all. */
struct error *jit_maps_tool_push(struct tool **chain, struct machine *machine,
				 struct locator *locator);
