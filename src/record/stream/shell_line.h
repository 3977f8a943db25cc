/* Splits a line of `sh -c` into its simple commands, for as long as that can be done for sure. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"

typedef ARRAY(const char *) word_list;

/* Set `rest`, and zero the others. */
struct shell_line {
	const char *rest;
	bool gave_up; /* at a substitution, a here-document or the like */
	struct buffer text;
	word_list words; /* without quotes and redirections; nothing is expanded */
};

/* Fills `words`. False at the end, or where memory ran out. */
bool shell_line_next(struct shell_line *line);
void shell_line_release(struct shell_line *line);
/* Fills `words` with the strings that lie one after another in `text`. */
bool words_split(const char *text, size_t size, word_list *words);

#define AUTO_SHELL_LINE __attribute__((cleanup(shell_line_release)))
