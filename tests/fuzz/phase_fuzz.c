/* A command's output, and the same bytes as the path of a mapping. */
#include "fuzz.h"

#include "record/host/phase_lines.h"
#include "record/host/phase_mark.h"

static void check(const struct phase *phase)
{
	if (!*phase->name || strpbrk(phase->name, "\r\n\033"))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const patterns[] = { "^checking", "RUN(.*)|^ok \\d+" };
	AUTO_FREE char *path = strndup((const char *)data, size);
	char name[PHASE_NAME_MAX + 1];
	struct phase phase;

	for (size_t i = 0; i < COUNT_OF(patterns); i++) {
		struct phase_pattern pattern = { 0 };
		struct phase_lines lines = { .pattern = &pattern, .found = check };

		if (phase_pattern_compile(patterns[i], &pattern))
			abort();
		phase_lines_take(&lines, (const char *)data, size, 0);
		phase_lines_pause(&lines);
		regfree(&pattern.regex);
	}
	if (path && phase_mark_parse(path, 1, name, &phase) && !*phase.name)
		abort();
	return 0;
}
