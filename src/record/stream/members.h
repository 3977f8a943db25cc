/*
 * The tool that drops the side-band records of tasks outside the target, and gets hold of the files
 * that the others map. It follows forks as the BPF program does. A process that turns up without
 * having been announced, as when records were lost, is described from /proc.
 */
#pragma once

#include "perfdata/tool.h"
#include "record/host/target.h"
#include "locate/locator.h"

struct members_options {
	const struct target *target;
	uint32_t command_pid; /* joins at its exec; 0 for none */
	const struct event *event;
	struct locator *locator;
};

struct members;

/* Borrows what the options point to. *out lives as long as the chain. */
struct error *members_tool_push(struct tool **chain, const struct members_options *options,
				struct members **out);
/* Describes those of the target that already run. */
struct error *members_add_running(struct members *members);
