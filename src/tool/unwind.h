/*
 * Turns each sample's user registers and stack dump into callchain entries, and drops them. User
 * frames already in the callchain are the kernel's frame-pointer walk, used where the dump ends.
 */
#pragma once

#include "base/log.h"
#include "locate/locator.h"

struct unwind_counts {
	uint64_t whole, cut;
};

/* Goes after the track tool. Borrows all; counts may be NULL. */
struct error *unwind_tool_push(struct tool **chain, struct machine *machine,
			       struct locator *locator, struct unwind_counts *counts);
/* The same for a live stream, whose samples also get their script frames. */
struct error *unwind_tool_push_live(struct tool **chain, struct machine *machine,
				    struct locator *locator, const struct log *log);
