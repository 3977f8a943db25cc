/*
 * `perf inject -s`: joins each sched:sched_stat_* sample, which says how long a task waited, to the
 * task's last sched:sched_switch, which says where. The result is that switch with the other's
 * time and period. The samples that went into it, and sched:sched_process_exit's, are dropped.
 */
#pragma once

#include "base/log.h"
#include "perfdata/tool.h"

/* Needs records in the order of their times. */
struct error *sched_stat_tool_push(struct tool **chain, const struct log *log);
