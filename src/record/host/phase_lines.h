/* Finds the phases in one stream of a command's output. */
#pragma once

#include <regex.h>

#include "perfdata/phase.h"

#define PHASE_LINE_MAX 4096

struct phase_pattern {
	regex_t regex;
	/* It is plain text, whose match would give each phase the same name. */
	bool names_by_line;
	bool ends; /* a line names the phase before it */
};

enum phase_finding {
	PHASES_FOUND = 1 << 0,
	PHASES_BEGUN_BY_RESULTS = 1 << 1, /* by lines that seem to tell of what is over */
};

/* Set the first two, and zero the rest. */
struct phase_lines {
	const struct phase_pattern *pattern;
	void (*found)(const struct phase *phase);

	char line[PHASE_LINE_MAX + 1]; /* its beginning, without colours */
	size_t size;
	uint64_t begin_ns, last_ns; /* of its bytes */
	bool matched, has_news;
	uint8_t findings; /* enum phase_finding */
	enum {
		IN_TEXT,
		IN_ESCAPE,
		IN_CONTROL_SEQUENCE,
		IN_COMMAND_STRING,
	} state;
};

/* After a success, regfree releases it. */
struct error *phase_pattern_compile(const char *text, struct phase_pattern *out);

void phase_lines_take(struct phase_lines *lines, const char *bytes, size_t size, uint64_t time_ns);
/* Whether a line that has no end yet could begin a phase. */
static inline bool phase_lines_are_untried(const struct phase_lines *lines)
{
	return lines->has_news && !lines->pattern->ends;
}

/* For when the output pauses: tries that line. */
void phase_lines_pause(struct phase_lines *lines);
