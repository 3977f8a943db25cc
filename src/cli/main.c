#include <stdbool.h>
#include <string.h>

#include "base/capabilities.h"
#include "base/macros.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/record_sudo.h"

static const struct {
	const char *name;
	int (*run)(int argc, char **argv);
	bool only_reads; /* recordings and the files that they name, which others made */
} commands[] = {
	{ "record", record_main, false }, { "inject", inject_main, true },
	{ "report", report_main, true },  { "why", why_main, true },
	{ "diff", diff_main, true },	  { "check", check_main, true },
	{ "cache", cache_main, true },	  { "archive", archive_main, true },
	{ "doctor", doctor_main, false }, { "phase", phase_main, false },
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
		if (commands[i].only_reads)
			capabilities_keep(NEED_TO_WRITE);
		return wants_help ? commands[i].run(2, (char *[]){ argv[2], help, NULL })
				  : commands[i].run(argc - 1, argv + 1);
	}
	return wants_help ? record_main(2, (char *[]){ argv[0], help, NULL })
			  : record_main(argc, argv);
}
