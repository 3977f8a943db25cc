#include "output/markup.h"

#include <stdbool.h>
#include <string.h>

static void put_byte(FILE *out, char byte)
{
	if (strchr("<>&\"'", byte))
		fprintf(out, "&#%d;", byte);
	else
		putc_unlocked(byte, out);
}

void markup_put(FILE *out, const char *text)
{
	for (; *text; text++)
		put_byte(out, *text);
}

static bool starts_character(char byte)
{
	return (byte & 0xc0) != 0x80;
}

void markup_put_shortened(FILE *out, const char *text, size_t room)
{
	size_t length = 0, written = 0;

	for (const char *at = text; *at; at++)
		length += starts_character(*at);
	for (; *text; text++) {
		written += starts_character(*text);
		if (length > room && written >= room) {
			fputs("\u2026", out);
			return;
		}
		put_byte(out, *text);
	}
}
