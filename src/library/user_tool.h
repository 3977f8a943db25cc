/* A caller's tool, as a link of the chain. */
#pragma once

#include <offcpu.h>

#include "perfdata/tool.h"

/* Copies the tool. NULL pushes nothing. */
struct error *user_tool_push(struct tool **chain, const struct offcpu_tool *given);
