/* offcpu-rec archive */
#include <sys/stat.h>

#include "base/copy.h"
#include "base/output_file.h"
#include "base/path.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "locate/archive_format.h"
#include "options.h"
#include "perfdata/deferred.h"
#include "perfdata/order.h"
#include "perfdata/reader.h"
#include "tool/pack.h"
#include "tool/track.h"
#include "tool/unwind.h"

struct request {
	const char *input, *output;
	struct locator_options files;
};

static struct error *take_option(void *context, int option, const char *value)
{
	struct request *request = context;

	if (option == 'i' && request->input)
		return error_new("an archive holds one recording; give -i once");
	if (option == 'i')
		request->input = value;
	else if (option == 'o')
		request->output = value;
	else if (option == OPTION_SYMFS)
		request->files.symfs = value;
	else if (option == OPTION_BUILDID_DIR)
		request->files.cache_dir = value;
	return NULL;
}

static struct error *parse_options(struct request *request, int argc, char **argv)
{
	TRY(syntax_parse(&archive_syntax, argc, argv, take_option, request));
	if (!request->input)
		request->input = optind < argc ? argv[optind++] : DEFAULT_RECORDING;
	return optind < argc ? syntax_unexpected(&archive_syntax, argv[optind]) : NULL;
}

static struct error *check_output(const struct request *request)
{
	struct stat status;

	if (!request->output)
		return error_new("name the archive with -o, such as -o run.tar.zst");
	if (path_is_standard(request->output))
		return isatty(STDOUT_FILENO) ? error_new("will not write an archive to a terminal")
					     : NULL;
	if (output_replaces(request->output, request->input, &status))
		return error_new("%s is the recording itself; choose another name for -o",
				 request->output);
	return NULL;
}

/* It is read twice: for what it needs, and to be packed. */
static struct error *open_seekable(struct locator *locator, const char *path, int *fd)
{
	AUTO_CLOSE int input = -1;

	TRY(locator_open_recording(locator, path, &input));
	if (lseek(input, 0, SEEK_CUR) >= 0) {
		*fd = TAKE_FD(input);
		return NULL;
	}
	TRY(temporary_file_new(fd));
	return copy_stream(input, *fd);
}

static struct error *pack_needed_files(struct reader *reader, struct locator *locator,
				       struct archive_writer *writer, struct pack_counts *counts)
{
	AUTO(machine_free) struct machine *machine = NULL;
	AUTO(tool_destroy) struct tool *chain = NULL;

	TRY(machine_new(&machine));
	TRY(pack_sink_new(machine, locator, writer, &console_log, counts, &chain));
	TRY(unwind_tool_push(&chain, machine, locator, NULL));
	TRY(track_tool_push(&chain, machine));
	TRY(deferred_tool_push(&chain));
	TRY(loose_order_tool_push(&chain));
	return reader_run(reader, chain);
}

static void summarise(const struct output_file *output, const struct pack_counts *counts)
{
	struct stat status;

	if (!output->seekable || fstat(output->fd, &status) < 0)
		return;
	log_notice(&console_log, "wrote %s (%s): the recording and %zu %s", output->path,
		   size_text((uint64_t)status.st_size).text, counts->packed,
		   counts->packed == 1 ? "file" : "files");
	if (counts->missing)
		log_notice(&console_log,
			   "%zu not found; --symfs or $DEBUGINFOD_URLS may supply them",
			   counts->missing);
}

static struct error *make_archive(const struct request *request)
{
	AUTO(locator_free) struct locator *locator = NULL;
	AUTO_CLOSE int input = -1;
	AUTO(reader_free) struct reader *reader = NULL;
	AUTO(output_file_free) struct output_file *output = NULL;
	AUTO(archive_writer_free) struct archive_writer *writer = NULL;
	struct reader_options reading = { .log = &console_log,
					  .accept_cut = true,
					  .progress = console_progress,
					  .progress_context = (char[]){ "packing" } };
	struct pack_counts counts = { 0 };

	TRY(check_output(request));
	TRY(locator_new(&request->files, &locator));
	TRY(open_seekable(locator, request->input, &input));
	TRY(reader_open_fd(input, input_name(request->input), &reading, &reader));
	TRY(output_file_open(request->output, OUTPUT_ATOMIC, 0600, &output));
	TRY(archive_writer_new(output->fd, &writer));

	struct error *err = archive_writer_add(writer, ARCHIVE_RECORDING, input)
				    ?: pack_needed_files(reader, locator, writer, &counts)
					       ?: archive_writer_finish(writer);
	console_progress_end();
	if (err)
		return err->os_code ? error_wrap(err, "%s", request->output) : err;
	TRY(output_file_commit(output));
	summarise(output, &counts);
	return NULL;
}

int archive_main(int argc, char **argv)
{
	struct request request = { .files = { .read_only_cache = true, .log = &console_log } };

	return console_status(parse_options(&request, argc, argv) ?: make_archive(&request));
}
