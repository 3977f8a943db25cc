#include <signal.h>
#include <sys/stat.h>

#include "base/output_file.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/inject_options.h"
#include "perfdata/reader.h"
#include "perfdata/writer.h"

#define DEFAULT_INPUT "perf.data"

static bool is_standard(const char *path)
{
	return strcmp(path, "-") == 0;
}

static bool has_data(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 &&
	       (S_ISFIFO(status.st_mode) || S_ISREG(status.st_mode) || S_ISSOCK(status.st_mode));
}

static struct error *choose_short_form_files(struct inject_request *request)
{
	struct stat status;

	if (!request->input && access(DEFAULT_INPUT, F_OK) < 0 && errno == ENOENT) {
		if (!has_data(STDIN_FILENO))
			return error_new("there is no " DEFAULT_INPUT
					 " here; name a recording with -i, "
					 "or a command to record after '--'");
		request->input = "-";
	}
	request->input = request->input ?: DEFAULT_INPUT;
	if (!request->output && !is_standard(request->input) &&
	    stat(request->input, &status) == 0 && !S_ISREG(status.st_mode))
		return error_new(
			"%s is no regular file, so it cannot be replaced; name an output with -o",
			request->input);
	request->output = request->output ?: request->input;
	return NULL;
}

static struct error *choose_files(struct inject_request *request, bool short_form)
{
	if (short_form)
		TRY(choose_short_form_files(request));
	request->input = request->input ?: "-";
	request->output = request->output ?: "-";
	if (is_standard(request->input) && isatty(STDIN_FILENO))
		return error_new(
			"standard input is a terminal; name a recording with -i, or pipe one in");
	if (is_standard(request->output) && isatty(STDOUT_FILENO) && !request->force)
		return error_new(
			"standard output is a terminal; name a file with -o, or pipe it on");
	return NULL;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool replaces_input(const struct inject_request *request, struct stat *input)
{
	struct stat output;

	return !is_standard(request->input) && !is_standard(request->output) &&
	       stat(request->input, input) == 0 && stat(request->output, &output) == 0 &&
	       is_same_file(input, &output);
}

/* The date stays, since it tells which files were rebuilt after the recording. */
static void inherit_attributes(const struct output_file *file, const struct stat *from)
{
	bool has_group = fchown(file->fd, from->st_uid, from->st_gid) == 0 ||
			 fchown(file->fd, (uid_t)-1, from->st_gid) == 0;

	fchmod(file->fd, from->st_mode & (has_group ? 0666 : 0606));
	futimens(file->fd, (struct timespec[]){ from->st_atim, from->st_mtim });
}

static bool is_open_on(int fd, const struct stat *file)
{
	struct stat status;

	return fstat(fd, &status) == 0 && is_same_file(&status, file);
}

/* original is the file that the output replaces, if that is the input. */
static struct error *rewrite(const struct inject_request *request, struct reader *reader,
			     struct locator *locator, const struct stat *original)
{
	AUTO(output_file_free) struct output_file *file = NULL;
	AUTO(tool_destroy) struct tool *chain = NULL;
	int kept_level = original ? reader_zstd_level(reader) : 0;

	TRY(output_file_open(request->output, original ? OUTPUT_ATOMIC : OUTPUT_KEEP_OLD, 0600,
			     &file));

	const struct writer_options writing = {
		.fd = file->fd,
		.name = is_standard(request->output) ? "standard output" : request->output,
		.pipe_mode = !file->seekable,
		.zstd_level = request->zstd_level < 0 ? kept_level : request->zstd_level,
		.log = &console_log,
	};
	TRY(writer_new(&writing, &chain));
	TRY(inject_chain_push(&chain, locator, &request->tools));
	TRY(reader_run(reader, chain));
	if (original && file->seekable)
		inherit_attributes(file, original);
	return output_file_commit(file);
}

static struct error *inject(const struct inject_request *request)
{
	const struct reader_options reading = { .log = &console_log,
						.sample_runs =
							inject_chain_takes_runs(&request->tools),
						.progress = console_progress,
						.progress_context = (void *)"injecting" };
	const char *name = is_standard(request->input) ? "standard input" : request->input;
	AUTO(locator_free) struct locator *locator = NULL;
	AUTO_CLOSE int fd = -1;
	AUTO(reader_free) struct reader *reader = NULL;
	struct stat original;
	bool in_place = replaces_input(request, &original);

	TRY(locator_new(&request->files, &locator));
	TRY(locator_open_recording(locator, request->input, &fd));
	if (in_place && !is_open_on(fd, &original))
		return error_new("%s holds more than a recording, so it is not replaced; "
				 "name another output with -o",
				 name);
	TRY(reader_open_fd(fd, name, &reading, &reader));
	return rewrite(request, reader, locator, in_place ? &original : NULL);
}

static struct error *run(int argc, char **argv, bool short_form)
{
	struct inject_request request;

	TRY(inject_parse(argc, argv, &request));
	if (request.wants_help) {
		fputs(inject_help, stdout);
		return NULL;
	}
	TRY(choose_files(&request, short_form));
	/* A closed pipe and a file-size limit get a message, as any failed write does. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	return inject(&request);
}

static int exit_status(struct error *err)
{
	console_progress_end();
	return err ? console_fail(err, EXIT_TROUBLE) : 0;
}

int inject_main(int argc, char **argv)
{
	return exit_status(run(argc, argv, false));
}

int inject_short_main(int argc, char **argv)
{
	return exit_status(run(argc, argv, true));
}
