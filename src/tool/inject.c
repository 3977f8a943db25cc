#include "tool/inject.h"

#include "base/output_file.h"
#include "base/path.h"
#include "perfdata/reader.h"
#include "perfdata/writer.h"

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
static struct error *rewrite(const struct inject_job *job, struct reader *reader,
			     struct locator *locator, const struct stat *original)
{
	AUTO(output_file_free) struct output_file *file = NULL;
	AUTO(tool_destroy) struct tool *chain = NULL;
	bool keeps_old = job->keeps_old_output && !original;
	int old_level = original ? reader_zstd_level(reader) : 0;

	TRY(output_file_open(job->output, keeps_old ? OUTPUT_KEEP_OLD : OUTPUT_ATOMIC, 0600,
			     &file));

	const struct writer_options writing = {
		.fd = file->fd,
		.name = output_name(job->output),
		.pipe_mode = !file->seekable,
		.zstd_level =
			job->zstd_level == INJECT_LEVEL_UNCHANGED ? old_level : job->zstd_level,
		.log = job->tools.log,
	};

	TRY(writer_new(&writing, &chain));
	if (job->push_tool)
		TRY(job->push_tool(job->push_context, &chain));
	TRY(inject_chain_push(&chain, locator, &job->tools));
	TRY(reader_run(reader, chain));
	if (original && file->seekable)
		inherit_attributes(file, original);
	return output_file_commit(file);
}

struct error *inject_run(const struct inject_job *job)
{
	const struct reader_options reading = {
		.log = job->tools.log,
		.sample_runs = !job->push_tool && inject_chain_takes_runs(&job->tools),
		.progress = job->progress,
		.progress_context = job->progress_context,
	};
	AUTO(locator_free) struct locator *locator = NULL;
	AUTO_CLOSE int fd = -1;
	AUTO(reader_free) struct reader *reader = NULL;
	struct stat original;
	bool in_place = output_replaces(job->output, job->input, &original);

	TRY(locator_new(&job->files, &locator));
	TRY(locator_open_recording(locator, job->input, &fd));
	if (in_place && !is_open_on(fd, &original))
		return error_new(
			"%s holds more than a recording, so it is not replaced; name another output",
			job->input);
	TRY(reader_open_fd(fd, input_name(job->input), &reading, &reader));
	return rewrite(job, reader, locator, in_place ? &original : NULL);
}
