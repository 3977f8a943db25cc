/*
 * A command line, cut down to what tells it from others. Recordings get published, so a word is
 * kept only where it is known to be harmless.
 */
#pragma once

#include "record/stream/shell_line.h"

struct command_label {
	struct buffer text;		 /* "cc1 lvm.c" */
	size_t program_size, group_size; /* of its beginnings that name these */
};

/*
 * Replaces `label`, whose text says whether memory ran out. comm is the kernel's name for the
 * process, which stands in for a first word that is not the program's; NULL trusts that word.
 */
void command_label_make(struct command_label *label, const char *const *words, size_t count,
			const char *comm);
