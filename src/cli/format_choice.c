#include "cli/format_choice.h"

#include "base/buffer.h"

static const char *format_of_path(const char *path)
{
	const char *dot = path ? strrchr(path, '.') : NULL;

	if (!dot)
		return "";
	if (strcasecmp(dot, ".md") == 0)
		return "markdown";
	return strcasecmp(dot, ".xml") == 0 ? "junit" : dot + 1;
}

struct error *format_choose(const char *const *names, const char *typed, const char *output,
			    size_t *chosen)
{
	AUTO_BUFFER struct buffer list = { 0 };

	for (*chosen = 0; names[*chosen]; ++*chosen) {
		if (strcasecmp(names[*chosen], typed ?: format_of_path(output)) == 0)
			return NULL;
		buffer_printf(&list, "%s%s", *chosen ? ", " : "", names[*chosen]);
	}
	*chosen = 0;
	if (typed)
		return error_new("unknown format '%s'; the formats are %s", typed,
				 buffer_string(&list));
	return NULL;
}
