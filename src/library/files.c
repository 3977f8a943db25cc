/* offcpu_read and offcpu_inject. */
#include "base/output_file.h"
#include "library/bridge.h"
#include "library/user_tool.h"
#include "library/waits.h"
#include "perfdata/reader.h"
#include "perfdata/writer.h"
#include "tool/inject_chain.h"

static struct error *take_options(const struct offcpu_file_options *given,
				  struct offcpu_file_options *options, struct warning_log *log)
{
	TRY(options_copy(options, sizeof(*options), given, "offcpu_file_options"));
	warning_log_init(log, options->warn, options->context);
	return NULL;
}

static struct error *read_waits(const char *path, const struct offcpu_file_options *given,
				struct offcpu_waits **waits)
{
	struct offcpu_file_options options;
	struct warning_log log;
	struct profile *profile;

	if (!path)
		return error_new("offcpu_read needs a path, not NULL");
	TRY(take_options(given, &options, &log));
	TRY(profile_load(&path, 1,
			 &(struct profile_options){ .by_thread = true,
						    .symfs = options.symfs,
						    .cache_dir = options.buildid_dir,
						    .log = &log.log },
			 &profile));
	return waits_from_profile(profile, waits);
}

struct offcpu_error *offcpu_read(const char *path, const struct offcpu_file_options *options,
				 struct offcpu_waits **waits)
{
	*waits = NULL;
	return error_to_public(read_waits(path, options, waits));
}

static struct error *inject(const char *input, const char *output,
			    const struct offcpu_file_options *given)
{
	struct offcpu_file_options options;
	struct warning_log log;
	struct inject_options tools = { .style = BUILDID_LAZY, .log = &log.log };
	AUTO(locator_free) struct locator *locator = NULL;
	AUTO_CLOSE int fd = -1;
	AUTO(reader_free) struct reader *reader = NULL;
	AUTO(output_file_free) struct output_file *file = NULL;
	AUTO(tool_destroy) struct tool *chain = NULL;

	if (!input || !output)
		return error_new("offcpu_inject needs two paths, not NULL");
	TRY(take_options(given, &options, &log));
	if (options.style)
		TRY(buildid_style_parse(options.style, &tools.style));
	TRY(locator_new(&(struct locator_options){ .cache_dir = options.buildid_dir,
						   .symfs = options.symfs,
						   .log = &log.log },
			&locator));
	TRY(locator_open_recording(locator, input, &fd));
	TRY(reader_open_fd(fd, input, &(struct reader_options){ .log = &log.log }, &reader));
	TRY(output_file_open(output, OUTPUT_ATOMIC, 0600, &file));
	TRY(writer_new(&(struct writer_options){ .fd = file->fd,
						 .name = output,
						 .pipe_mode = !file->seekable,
						 .log = &log.log },
		       &chain));
	TRY(user_tool_push(&chain, options.tool));
	TRY(inject_chain_push(&chain, locator, &tools));
	TRY(reader_run(reader, chain));
	return output_file_commit(file);
}

struct offcpu_error *offcpu_inject(const char *input, const char *output,
				   const struct offcpu_file_options *options)
{
	return error_to_public(inject(input, output, options));
}
