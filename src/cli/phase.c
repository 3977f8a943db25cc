/* offcpu-rec phase */
#include "cli/commands.h"
#include "cli/console.h"
#include "options.h"
#include "record/host/phase_mark.h"

static struct error *run(int argc, char **argv)
{
	TRY(syntax_parse(&phase_syntax, argc, argv, NULL, NULL)); /* it has only --help */
	if (optind != argc - 1 || !*argv[optind])
		return error_new("give one name, as in: offcpu-rec phase 'unit tests'");

	/* A sandbox that forbids the mark is no reason to fail the job. */
	AUTO(error_free) struct error *err = phase_mark(argv[optind], 0, false);
	if (err)
		log_warning(&console_log, "%s", err->message);
	return NULL;
}

int phase_main(int argc, char **argv)
{
	return console_status(run(argc, argv));
}
