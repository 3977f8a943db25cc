/* The ways to show a profile. Each is one file, which defines one of these. */
#pragma once

#include "profile/profile.h"

#define DEFAULT_COLUMNS 100

struct format_options {
	unsigned columns; /* of the terminal; 0 where the output is not one */
	bool color;
	size_t rows;	   /* --top: how many waits a table lists; 0 for the format's own choice */
	const char *title; /* --title, made printable; or NULL */
};

struct format {
	/* What it needs of the profile: see struct profile_options. */
	bool by_thread, addresses, running;
	bool ignores_idle;
	size_t max_spans;
	/* The caller checks the stream for write errors. */
	struct error *(*write)(const struct profile *profile, const struct format_options *options,
			       FILE *out);
};

/* In a flame graph, what stands between a thread's name and its frames; NULL for nothing. */
static inline const char *wait_flame_label(const struct profile_wait *wait)
{
	return wait->command && wait->command->label != wait->comm ? wait->command->label : NULL;
}

extern const struct format format_text, format_json, format_folded, format_markdown;
extern const struct format format_html, format_svg, format_pprof, format_speedscope, format_trace;
