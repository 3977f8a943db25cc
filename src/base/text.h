/* Names from traced programs, and files that people write, made safe to show and easy to read. */
#pragma once

#include <string.h>

#include "base/buffer.h"

static inline bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/*
 * Appends text as valid UTF-8 that cannot act on a terminal or break a line: control characters,
 * bidirectional overrides and bytes that are not UTF-8 become \xNN.
 */
void text_append_printable(struct buffer *out, const char *text);

/*
 * Reads a text file as editors save it (a BOM, UTF-16 with one, CRLF) and gives UTF-8 with \n line
 * ends. Refuses one that is binary or larger than limit.
 */
struct error *text_read_file(const char *path, size_t limit, struct buffer *out);

/* Cuts blanks, no-break spaces too, from both ends, in place. */
char *text_trim(char *text);
