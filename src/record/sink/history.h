/* What a stream has said that still holds, so that a later part of it can stand alone. */
#pragma once

#include "perfdata/offcpu.h"
#include "record/sink/standing_notes.h"

/* Zeroed is empty. */
struct history {
	struct machine *machine;
	struct buffer preamble; /* events and features */
	struct buffer begin;	/* the NOTE_BEGIN */
	struct standing_notes notes;
	const struct event *event;
};

struct error *history_update(struct history *history, const struct record *rec);
/* Gives the chain all that, as the start of a recording that begins at time_ns. */
struct error *history_replay(struct history *history, uint64_t time_ns, struct tool *chain);
void history_release(struct history *history);

/* A thread's totals are for the whole recording, and would be wrong in a part of it. */
bool record_is_thread_total(const struct record *rec);
