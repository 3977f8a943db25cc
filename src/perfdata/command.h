/* What a process was started as. Its note follows each exec, and a fork inherits it. */
#pragma once

#include "perfdata/offcpu.h"

/* How much of each command line is kept. */
enum args_mode {
	ARGS_LABEL, /* what is known to be harmless */
	ARGS_ALL,
	ARGS_NONE, /* the program's name */
};

struct command {
	uint32_t pid;
	const char *label;     /* "cc1 lvm.c" */
	const char *group;     /* what like steps share: "cc1" */
	const char *directory; /* in the process's own root; "" where it is not known */
};

/* False for any other note. The strings are the note's, and may hold any bytes. */
bool command_parse(const struct note *note, struct command *out);
/* Appends the fields of a NOTE_COMMAND. */
void command_build(struct buffer *fields, const struct command *command);
