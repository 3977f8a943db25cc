#include "record/host/phase_lines.h"

#include "base/text.h"

#define MAX_GROUPS 16
#define ESCAPE '\033'

/* The C library knows \s and \w, but would take \d for a letter. */
static void spell_out_digits(const char *text, struct buffer *out)
{
	bool in_brackets = false;

	for (const char *at = text; *at; at++) {
		size_t size = *at == '\\' && at[1] ? 2 : 1;

		if (starts_with(at, "\\d"))
			buffer_printf(out, in_brackets ? "0-9" : "[0-9]");
		else
			buffer_put(out, at, size);
		in_brackets = *at == '[' || (in_brackets && *at != ']');
		at += size - 1;
	}
}

struct error *phase_pattern_compile(const char *text, struct phase_pattern *out)
{
	AUTO_BUFFER struct buffer spelt = { 0 };
	char cause[128];

	spell_out_digits(text, &spelt);

	const char *pattern = buffer_string(&spelt);
	TRY(buffer_check(&spelt));
	out->names_by_line = !strpbrk(text, "\\.[(*+?{|");

	int code = regcomp(&out->regex, pattern, REG_EXTENDED);
	if (!code)
		return NULL;
	regerror(code, &out->regex, cause, sizeof(cause));
	return error_new("'%s' is not an extended regular expression: %s", text, cause);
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

/* As TAP and the runners of JavaScript print them. */
static bool is_a_result(const char *line)
{
	static const char *const marks[] = { "ok ",    "not ok ", "# Subtest: ",
					     "\u2714", "\u2713",  "\u2716" };

	line += strspn(line, " \t");
	for (size_t i = 0; i < COUNT_OF(marks); i++)
		if (starts_with(line, marks[i]))
			return true;
	return false;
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
	if (!lines->matched)
		return;
	lines->findings |= PHASES_FOUND;
	if (!lines->pattern->ends && is_a_result(lines->line))
		lines->findings |= PHASES_BEGUN_BY_RESULTS;
	lines->found(&(struct phase){ lines->pattern->ends ? lines->last_ns : lines->begin_ns,
				      trimmed, lines->pattern->ends });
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
			lines->last_ns = time_ns;
			lines->has_news = true;
		}
	}
}

void phase_lines_pause(struct phase_lines *lines)
{
	if (phase_lines_are_untried(lines))
		try_line(lines);
}
