#include "record/host/phase_lines.h"

#include "base/text.h"
#include "profile/pattern.h"

#define MAX_GROUPS 16
#define ESCAPE '\033'

struct error *phase_pattern_compile(const char *text, struct phase_pattern *out)
{
	out->names_by_line = !strpbrk(text, "\\.[(*+?{|");
	return pattern_compile(text, &out->regex);
}

/* What follows "..." is a result, and what follows "=" or "://" may be a secret. */
static void cut_to_subject(char *rest)
{
	static const char *const ends[] = { "...", "=", "://" };

	for (size_t i = 0; i < COUNT_OF(ends); i++) {
		char *end = strstr(rest, ends[i]);

		if (end)
			*end = '\0';
	}
}

static void try_line(struct phase_lines *lines)
{
	char name[sizeof(lines->line)];
	regmatch_t parts[MAX_GROUPS + 1];

	if (!TAKE_LEAVING(lines->has_news, false) || lines->matched)
		return;
	lines->line[lines->size] = '\0';
	if (regexec(&lines->pattern->regex, lines->line, COUNT_OF(parts), parts, 0) != 0)
		return;

	regmatch_t part = parts[0];
	for (size_t group = MAX_GROUPS; group; group--)
		if (parts[group].rm_so >= 0)
			part = parts[group];
	memcpy(name, lines->line, lines->size + 1);
	if (lines->pattern->names_by_line)
		cut_to_subject(name + part.rm_eo);
	else
		name[part.rm_eo] = '\0';

	const char *trimmed = text_trim(name + part.rm_so);
	lines->matched = *trimmed;
	if (lines->matched)
		lines->found(lines->context, trimmed, lines->begin_ns);
}

/* Passes over what a terminal would not show: colours, links and titles. */
static bool is_shown(struct phase_lines *lines, char byte)
{
	if (byte == ESCAPE) {
		lines->state = IN_ESCAPE;
		return false;
	}
	switch (lines->state) {
	case IN_TEXT:
		return byte;
	case IN_ESCAPE:
		if (byte == '[')
			lines->state = IN_CONTROL_SEQUENCE;
		else if (byte == ']')
			lines->state = IN_COMMAND_STRING;
		else if (byte >= '0')
			lines->state = IN_TEXT;
		break;
	case IN_CONTROL_SEQUENCE:
		lines->state = byte >= '@' ? IN_TEXT : IN_CONTROL_SEQUENCE;
		break;
	case IN_COMMAND_STRING:
		lines->state = byte == '\a' ? IN_TEXT : IN_COMMAND_STRING;
		break;
	}
	return false;
}

void phase_lines_take(struct phase_lines *lines, const char *bytes, size_t size, uint64_t time_ns)
{
	for (const char *byte = bytes; byte < bytes + size; byte++) {
		if (*byte == '\n' || *byte == '\r') {
			try_line(lines);
			lines->size = 0;
			lines->matched = false;
			lines->state = IN_TEXT;
		} else if (is_shown(lines, *byte) && lines->size < PHASE_LINE_MAX) {
			if (!lines->size)
				lines->begin_ns = time_ns;
			lines->line[lines->size++] = *byte;
			lines->has_news = true;
		}
	}
}

void phase_lines_pause(struct phase_lines *lines)
{
	try_line(lines);
}
