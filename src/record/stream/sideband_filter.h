/*
 * The tool that drops the side-band records of tasks outside the target, and gets hold of the files
 * that the others map. It follows forks as the BPF program does. A process that turns up without
 * having been announced, as when records were lost, is described from /proc.
 */
#pragma once

#include "locate/pins.h"
#include "perfdata/tool.h"
#include "record/host/target.h"

struct sideband_filter_options {
	const struct target *target;
	uint32_t command_pid;		 /* joins at its exec; 0 for none */
	uint32_t wrapper_pid, relay_pid; /* as in recorder_options */
	const struct event *event;
	struct pins *pins;
};

struct sideband_filter;

/* Borrows what the options point to. *out lives as long as the chain. */
struct error *sideband_filter_tool_push(struct tool **chain,
					const struct sideband_filter_options *options,
					struct sideband_filter **out);
/* Describes those of the target that already run. */
struct error *sideband_filter_add_running(struct sideband_filter *sideband);
