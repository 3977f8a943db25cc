/* Writes the names of a sample's frames ahead of it, once each, so that a stream stands alone. */
#pragma once

#include "locate/locator.h"

/* Goes after the build-id tool. Borrows machine and locator. */
struct error *frame_names_tool_push(struct tool **chain, struct machine *machine,
				    struct locator *locator);
