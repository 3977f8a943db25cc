#include <signal.h>
#include <sys/stat.h>

#include "base/path.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/inject_options.h"
#include "options.h"

static bool has_data(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 &&
	       (S_ISFIFO(status.st_mode) || S_ISREG(status.st_mode) || S_ISSOCK(status.st_mode));
}

static struct error *choose_short_form_files(struct inject_job *job)
{
	struct stat status;

	if (!job->input && access(DEFAULT_RECORDING, F_OK) < 0 && errno == ENOENT) {
		if (!has_data(STDIN_FILENO))
			return error_new("there is no " DEFAULT_RECORDING
					 " here; name a recording with -i, "
					 "or a command to record after '--'");
		job->input = "-";
	}
	job->input = job->input ?: DEFAULT_RECORDING;
	if (!job->output && !path_is_standard(job->input) && stat(job->input, &status) == 0 &&
	    !S_ISREG(status.st_mode))
		return error_new(
			"%s is no regular file, so it cannot be replaced; name an output with -o",
			job->input);
	job->output = job->output ?: job->input;
	return NULL;
}

static struct error *choose_files(struct inject_request *request, bool short_form)
{
	struct inject_job *job = &request->job;

	if (short_form)
		TRY(choose_short_form_files(job));
	job->input = job->input ?: "-";
	job->output = job->output ?: "-";
	if (path_is_standard(job->input) && isatty(STDIN_FILENO))
		return error_new(
			"standard input is a terminal; name a recording with -i, or pipe one in");
	if (path_is_standard(job->output) && isatty(STDOUT_FILENO) && !request->force)
		return error_new(
			"standard output is a terminal; name a file with -o, or pipe it on");
	return NULL;
}

static struct error *run(int argc, char **argv, bool short_form)
{
	struct inject_request request;

	TRY(inject_parse(argc, argv, &request));
	TRY(choose_files(&request, short_form));
	/* A closed pipe and a file-size limit get a message, as any failed write does. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	struct error *err = inject_run(&request.job);
	console_progress_end();
	return err;
}

int inject_main(int argc, char **argv)
{
	return console_status(run(argc, argv, false));
}

int inject_short_main(int argc, char **argv)
{
	return console_status(run(argc, argv, true));
}
