/* Finds the phases in one stream of a command's output. */
#pragma once

#include <regex.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define PHASE_LINE_MAX 4096

struct phase_pattern {
	regex_t regex;
	/* It is plain text, whose match would give each phase the same name. */
	bool names_by_line;
};

/* Set the first three, and zero the rest. */
struct phase_lines {
	const struct phase_pattern *pattern;
	void (*found)(void *context, const char *name, uint64_t begin_ns);
	void *context;

	char line[PHASE_LINE_MAX + 1]; /* its beginning, without colours */
	size_t size;
	uint64_t begin_ns;
	bool matched, has_news;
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
/* For when the output pauses or ends: tries the line that has no end yet. */
void phase_lines_pause(struct phase_lines *lines);
