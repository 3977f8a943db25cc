/* The tool that makes notes of exits, kills, and the CPUs that the job has. */
#pragma once

#include "record/stream/live_record.h"

struct error *scheduler_notes_tool_push(struct tool **chain, const struct event *event);
/* Adds to a wait's stored sections who had the CPU, where the wire record says. */
void scheduler_notes_add_taker(const struct wire_record *wire, struct buffer *sections);
