#include "output/format.h"

#include <strings.h>

static const struct format *const formats[] = {
	&format_text, &format_json,  &format_folded,	 &format_markdown, &format_html,
	&format_svg,  &format_pprof, &format_speedscope, &format_trace,
};

struct error *format_find(const char *name, const struct format **out)
{
	AUTO_BUFFER struct buffer names = { 0 };

	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		if (strcasecmp(name, formats[i]->name) == 0) {
			*out = formats[i];
			return NULL;
		}
		buffer_printf(&names, "%s%s", i ? ", " : "", formats[i]->name);
	}
	return error_new("unknown format '%s'; the formats are %s", name, buffer_string(&names));
}

const struct format *format_for_path(const char *path)
{
	const struct format *best = NULL;
	size_t path_length = strlen(path), best_length = 0;

	/* The longest wins: "trace.json" over "json". */
	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		size_t length = strlen(formats[i]->extension);

		if (length > best_length && length < path_length &&
		    path[path_length - length - 1] == '.' &&
		    strcasecmp(path + path_length - length, formats[i]->extension) == 0) {
			best = formats[i];
			best_length = length;
		}
	}
	return best;
}
