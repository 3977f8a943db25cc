/* The tool that turns the BPF program's records into the samples and notes of a recording. */
#pragma once

#include "locate/locator.h"
#include "record/events/events.h"

/* Borrows events and locator. */
struct error *translate_tool_push(struct tool **chain, const struct events *events,
				  struct locator *locator);
