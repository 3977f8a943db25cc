/* The tool that puts records in the order of their times, in bounded memory. */
#pragma once

#include "perfdata/tool.h"

/*
 * Equal times keep their order. A record with no time stays ahead of all that followed it, so a
 * stream that is in order passes unchanged, the ends of its rounds included.
 */
struct error *order_tool_push(struct tool **chain);
/*
 * Does less, faster: orders the records that change a machine (mmap, comm, fork, exit), and puts
 * each other record between the right two of those.
 */
struct error *loose_order_tool_push(struct tool **chain);
