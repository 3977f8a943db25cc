#include <stdio.h>
#include <string.h>

#include "base/macros.h"
#include "cli/commands.h"

static const struct {
	const char *name;
	int (*run)(int argc, char **argv);
} commands[] = {
	{ "record", record_main }, { "inject", inject_main },	{ "report", report_main },
	{ "why", why_main },	   { "diff", diff_main },	{ "check", check_main },
	{ "cache", cache_main },   { "archive", archive_main }, { "doctor", doctor_main },
};

int main(int argc, char **argv)
{
	if (argc == 2 && (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0))
		return puts("offcpu-rec " OFFCPU_VERSION) < 0;
	for (size_t i = 0; argc > 1 && i < COUNT_OF(commands); i++)
		if (strcmp(argv[1], commands[i].name) == 0)
			return commands[i].run(argc - 1, argv + 1);
	return record_main(argc, argv);
}
