/* The notes that still hold after their time, and that a later file has to begin with. */
#pragma once

#include "base/table.h"
#include "machine/machine.h"

/* Zeroed is empty. */
struct standing_notes {
	struct table lists; /* by kind and pid */
};

/* Takes in a record of any type, after the machine has. */
struct error *standing_notes_update(struct standing_notes *notes, struct machine *machine,
				    const struct record *rec);
/* Gives the chain those of the whole run, and those of the processes in the table of pids. */
struct error *standing_notes_repeat(const struct standing_notes *notes, const struct table *pids,
				    const struct event *event, uint64_t time_ns,
				    struct tool *chain);
void standing_notes_release(struct standing_notes *notes);
