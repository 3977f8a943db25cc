/* The tool that puts records in the order of their times, in bounded memory. */
#pragma once

#include "perfdata/tool.h"

struct error *order_tool_push(struct tool **chain);
