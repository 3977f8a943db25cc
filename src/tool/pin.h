/* Holds each live mapping back until its file has been caught, or given up. */
#pragma once

#include "locate/pins.h"
#include "perfdata/tool.h"

/* Goes before the track tool. From now on pins_take_record never waits. Borrows pins. */
struct error *pin_tool_push(struct tool **chain, struct pins *pins);
