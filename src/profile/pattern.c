#include "profile/pattern.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#define MAX_LENGTH 4000
#define MAX_DEPTH 16
/* The C library copies what is repeated, and its work grows fast with the copies. */
#define MAX_COPIES 100
#define LOOP_COST 20 /* of a repeated group */
/* It also copies all that can follow an anchor. This is for each outermost alternative. */
#define MAX_ANCHORS 8
#define ANCHOR_SIZE MAX_LENGTH /* more than any group without one */

/* The last byte of the bracket expression that begins at `at`. */
static const char *bracket_end(const char *at)
{
	at += at[1] == '^' ? 2 : 1;
	if (*at == ']')
		at++;
	for (; *at && *at != ']'; at++) {
		if (*at == '[' && at[1] && strchr(":.=", at[1])) {
			const char *end = strstr(at + 2, (const char[]){ at[1], ']', 0 });

			at = end ? end + 1 : at;
		}
	}
	return *at ? at : at - 1;
}

/* The larger number of the "{2,5}" at *at, which moves to its last byte. */
static size_t read_count(const char **at)
{
	size_t most = 1, number = 0;

	while (isdigit((unsigned char)(*at)[1]) || (*at)[1] == ',') {
		char digit = *++*at;

		number =
			digit == ',' ? 0 : MIN(number * 10 + (size_t)(digit - '0'), MAX_COPIES + 1);
		most = MAX(most, number);
	}
	*at += (*at)[1] == '}';
	return most;
}

static bool is_anchor(const char *at)
{
	return *at == '^' || *at == '$' || (*at == '\\' && at[1] && strchr("bB<>`'", at[1]));
}

/* What makes the pattern too costly, or NULL. */
static const char *excess_in(const char *text)
{
	size_t opened_at[MAX_DEPTH], depth = 0, anchors = 0;
	size_t size = 0, last = 0, copies = 0; /* in atoms; `last` is what a repeat would copy */
	bool repeated = false;

	for (const char *at = text; *at; at++) {
		bool repeats = strchr("*+?{", *at);

		/* "g++" would match any name with a g. ".*?" is a harmless habit. */
		if (repeats && repeated && !(*at == '?' && at[-1] != '?'))
			return "repeats a repeat; for the characters themselves write \\+, \\* or \\?";
		if (repeats && *at != '?' && last >= ANCHOR_SIZE)
			return "repeats an anchor";
		repeated = repeats;
		if (repeats) {
			size_t added = *at == '{' ? last * read_count(&at) : 0;

			added += *at == '+' && last > 1 ? last : 0;
			size += added;
			copies += added + (*at != '?' && last > 1 ? LOOP_COST : 0);
			if (copies > MAX_COPIES)
				return "repeats too much; use fewer repeated groups, and smaller counts";
		} else if (*at == '(') {
			if (depth == MAX_DEPTH)
				return "has too many nested parentheses";
			opened_at[depth++] = size++;
		} else if (*at == ')' && depth) {
			last = size - opened_at[--depth];
		} else if (*at == '\\' && at[1] >= '1' && at[1] <= '9') {
			return "has a back-reference, which is not supported";
		} else if (is_anchor(at)) {
			anchors += *at == '\\' ? 2 : 1;
			if (anchors > MAX_ANCHORS)
				return "has too many anchors; write ^(a|b)$ for (^a$|^b$)";
			at += *at == '\\';
			size += last = ANCHOR_SIZE;
		} else if (*at == '|' && !depth) {
			anchors = 0;
		} else {
			at = *at == '[' ? bracket_end(at) : at + (*at == '\\' && at[1]);
			size += last = 1;
		}
	}
	return NULL;
}

struct error *pattern_compile(const char *text, regex_t *out)
{
	if (strlen(text) > MAX_LENGTH)
		return error_new("the pattern is longer than %d bytes", MAX_LENGTH);

	const char *excess = excess_in(text);
	if (excess)
		return error_new("'%s' %s", text, excess);

	int code = regcomp(out, text, REG_EXTENDED | REG_NOSUB);
	if (!code)
		return NULL;

	char cause[128];
	regerror(code, out, cause, sizeof(cause));
	return error_new("'%s' is not an extended regular expression: %s%s", text, cause,
			 *text == '*' ? "; write .* for any text" : "");
}
