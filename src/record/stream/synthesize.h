/* Makes up the records that what already runs would have given, had we been there. */
#pragma once

#include "locate/running_kernel.h"
#include "perfdata/tool.h"
#include "record/host/proc.h"

/* The kernel and its modules. Where their addresses are hidden, there is one warning instead. */
struct error *synthesize_kernel(struct running_kernel *running, const struct event *event,
				const struct log *log, struct tool *chain);
/* A process, with its threads and mappings. `time` is 0 at the start of a recording. */
struct error *synthesize_process(struct proc_reader *reader, uint32_t pid,
				 const struct event *event, uint64_t time, struct tool *chain);
