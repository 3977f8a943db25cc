#include "record/stream/shell_line.h"

#include "base/text.h"

bool words_split(const char *text, size_t size, word_list *words)
{
	words->count = 0;
	for (const char *end; size && (end = memchr(text, 0, size)); text = end + 1) {
		if (!ARRAY_PUSH(*words, text))
			return false;
		size -= (size_t)(end + 1 - text);
	}
	return true;
}

/* These have rules of their own for where they end, so data could be taken for a command. */
static bool begins_other_syntax(const char *at, char quote)
{
	if (quote == '\'')
		return false;
	if (*at == '`' || starts_with(at, "$(") || starts_with(at, "$["))
		return true;
	if (starts_with(at, "${"))
		return at[2 + strcspn(at + 2, "}'\"`$\\ \t\n;&|<>()")] != '}';
	return !quote && (*at == '(' || starts_with(at, "$'"));
}

static bool take_word(struct shell_line *line)
{
	const char *at = line->rest;
	char quote = 0;

	for (; *at && (quote || !strchr(" \t\n;&|<>)", *at)); at++) {
		if (begins_other_syntax(at, quote))
			return false;
		if (*at == '\\' && quote != '\'' && at[1]) {
			if (*++at != '\n')
				buffer_u8(&line->text, (uint8_t)*at);
		} else if (quote ? *at == quote : *at == '\'' || *at == '"') {
			quote = (char)(quote ? 0 : *at);
		} else {
			buffer_u8(&line->text, (uint8_t)*at);
		}
	}
	buffer_u8(&line->text, 0);
	line->rest = at;
	return !quote;
}

static void skip_blanks(struct shell_line *line)
{
	line->rest += strspn(line->rest, " \t");
	while (starts_with(line->rest, "\\\n"))
		line->rest += 2 + strspn(line->rest + 2, " \t");
}

/* The length of the "2>&" that begins here, or 0. */
static size_t redirection_length(const char *at)
{
	size_t length = *at == '&' ? 1 : strspn(at, "0123456789");
	size_t arrows = strspn(at + length, "<>");

	return arrows ? length + arrows + strspn(at + length + arrows, "&|") : 0;
}

static bool take_command(struct shell_line *line)
{
	line->rest += strspn(line->rest, " \t\n;&|)");
	if (*line->rest == '(' && line->rest[1] != '(')
		line->rest++;
	for (skip_blanks(line); *line->rest; skip_blanks(line)) {
		size_t redirection = redirection_length(line->rest), size = line->text.size;

		if (!redirection && strchr("\n;&|)", *line->rest))
			break;
		if (*line->rest == '#' || memmem(line->rest, redirection, "<<", 2))
			return false;
		line->rest += redirection;
		skip_blanks(line);

		bool whole = take_word(line);
		if (redirection || !whole)
			line->text.size = size;
		if (!whole)
			return false;
	}
	return true;
}

bool shell_line_next(struct shell_line *line)
{
	buffer_clear(&line->text);
	while (!line->gave_up && *line->rest && !line->text.size && !line->text.failed)
		line->gave_up = !take_command(line);
	return line->text.size && !line->text.failed &&
	       words_split((const char *)line->text.data, line->text.size, &line->words);
}

void shell_line_release(struct shell_line *line)
{
	buffer_release(&line->text);
	free(line->words.items);
}
