/* offcpu-rec phase */
#include "cli/commands.h"
#include "cli/console.h"
#include "options.h"
#include "record/host/phase_mark.h"

int phase_main(int argc, char **argv)
{
	int option = syntax_next(&phase_syntax, argc, argv);

	if (option == 'h')
		return fputs(phase_syntax.help, stdout) < 0 ? EXIT_TROUBLE : 0;
	if (option >= 0)
		return console_fail(syntax_error(&phase_syntax, option, argv), EXIT_TROUBLE);
	if (optind != argc - 1 || !*argv[optind])
		return console_fail(
			error_new("give one name, as in: offcpu-rec phase 'unit tests'"),
			EXIT_TROUBLE);

	/* A sandbox that forbids the mark is no reason to fail the job. */
	AUTO(error_free) struct error *err = phase_mark(argv[optind], 0, false);
	if (err)
		log_warning(&console_log, "%s", err->message);
	return 0;
}
