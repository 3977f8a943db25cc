/* Makes the note that says what a process runs. No word that is dropped here gets any further. */
#pragma once

#include "perfdata/command.h"
#include "record/host/proc.h"
#include "record/stream/command_label.h"
#include "record/stream/live_record.h"

/* Set the first three, and zero the rest. */
struct command_notes {
	const struct event *event;
	enum args_mode mode;
	bool off;
	struct proc_reader reader;
	struct command_label label;
	word_list words;
	struct buffer args, line, directory, fields;
};

/* bytes is the record's WIRE_COMMAND section. */
struct error *command_notes_pass_exec(struct command_notes *notes, const struct wire_record *wire,
				      struct span bytes, struct tool *chain);
/* Takes any record. One that tells of a process that already runs is followed by its note. */
struct error *command_notes_follow(struct command_notes *notes, const struct record *rec,
				   struct tool *chain);
void command_notes_release(struct command_notes *notes);

/* The features of this host, with as much of `command`, the end of argv, as the mode keeps. */
struct error *command_notes_describe_host(struct tool *chain, char *const *argv /* may be NULL */,
					  char *const *command /* may be NULL */,
					  enum args_mode mode);
