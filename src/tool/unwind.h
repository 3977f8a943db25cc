/*
 * Turns each sample's user registers and stack dump into callchain entries, and drops them. User
 * frames already in the callchain are the kernel's frame-pointer walk, used where the dump ends.
 */
#pragma once

#include "locate/locator.h"

struct unwind_counts {
	uint64_t whole, cut;
};

/* Goes after the track tool. Borrows all; counts may be NULL. */
struct error *unwind_tool_push(struct tool **chain, struct machine *machine,
			       struct locator *locator, struct unwind_counts *counts);
