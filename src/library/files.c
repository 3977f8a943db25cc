/* offcpu_read and offcpu_inject. */
#include "analysis/idle.h"
#include "library/bridge.h"
#include "library/user_tool.h"
#include "library/waits.h"
#include "tool/inject.h"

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
						    .judge_idle = idle_judge,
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

static struct error *push_tool(const void *tool, struct tool **chain)
{
	return user_tool_push(chain, tool);
}

static struct error *inject(const char *input, const char *output,
			    const struct offcpu_file_options *given)
{
	struct offcpu_file_options options;
	struct warning_log log;

	if (!input || !output)
		return error_new("offcpu_inject needs two paths, not NULL");
	TRY(take_options(given, &options, &log));

	struct inject_job job = {
		.input = input,
		.output = output,
		.tools = { .style = BUILDID_LAZY, .log = &log.log },
		.files = { .cache_dir = options.buildid_dir,
			   .symfs = options.symfs,
			   .log = &log.log },
		.zstd_level = INJECT_LEVEL_UNCHANGED,
		.push_tool = options.tool ? push_tool : NULL,
		.push_context = options.tool,
	};

	if (options.style)
		TRY(buildid_style_parse(options.style, &job.tools.style));
	return inject_run(&job);
}

struct offcpu_error *offcpu_inject(const char *input, const char *output,
				   const struct offcpu_file_options *options)
{
	return error_to_public(inject(input, output, options));
}
