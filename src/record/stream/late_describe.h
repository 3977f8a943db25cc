/*
 * The tool that keeps a process out of the recording until it has a sample, and then describes it.
 * With a user, cgroup or CPU as the target, only the BPF program knows who belongs.
 */
#pragma once

#include "perfdata/tool.h"

/* Goes before the translate tool. Borrows event. */
struct error *late_describe_tool_push(struct tool **chain, const struct event *event);
