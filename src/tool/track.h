/* Keeps a machine up to date, for the tools after it. */
#pragma once

#include "machine/machine.h"

/* Borrows machine. */
struct error *track_tool_push(struct tool **chain, struct machine *machine);
