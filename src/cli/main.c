#include <stdbool.h>
#include <string.h>

#include "base/macros.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/record_sudo.h"

static const struct {
	const char *name;
	int (*run)(int argc, char **argv);
} commands[] = {
	{ "record", record_main }, { "inject", inject_main },	{ "report", report_main },
	{ "why", why_main },	   { "diff", diff_main },	{ "check", check_main },
	{ "cache", cache_main },   { "archive", archive_main }, { "doctor", doctor_main },
	{ "phase", phase_main },
};

int main(int argc, char **argv)
{
	char help[] = "--help";
	bool wants_help = argc > 1 && strcmp(argv[1], "help") == 0;

	if (argc == 2 && starts_with(argv[1], SUDO_SERVER_FLAG))
		return sudo_server_main(argv[1] + strlen(SUDO_SERVER_FLAG));
	for (size_t i = 0; argc > 1 + wants_help && i < COUNT_OF(commands); i++) {
		if (strcmp(argv[1 + wants_help], commands[i].name) != 0)
			continue;
		return wants_help ? commands[i].run(2, (char *[]){ argv[2], help, NULL })
				  : commands[i].run(argc - 1, argv + 1);
	}
	return wants_help ? record_main(2, (char *[]){ argv[0], help, NULL })
			  : record_main(argc, argv);
}
