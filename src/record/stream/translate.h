/* The tool that turns the BPF program's records into the samples and notes of a recording. */
#pragma once

#include "locate/locator.h"
#include "perfdata/command.h"
#include "record/events/events.h"

/* The tool borrows what these point to. */
struct translator_options {
	const struct events *events;
	struct locator *locator;
	struct machine *machine; /* that a later tool keeps up; may be NULL */
	enum args_mode args;
	bool anonymous; /* no labels, directories or objects */
};

struct error *translator_tool_push(struct tool **chain, const struct translator_options *options);
