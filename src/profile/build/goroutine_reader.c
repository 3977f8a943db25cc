/* The test that a Go process was running while it slept, and the goroutines that it had parked. */
#include "base/units.h"
#include "perfdata/goroutines.h"
#include "profile/build/fact_reader.h"
#include "profile/build/test_names.h"

/* A process that is ended by a signal may first run its handler. */
#define DYING_NS (250 * NS_PER_MS)

static struct error *name_test(struct profile *profile, const char *function, const char **out)
{
	const struct profile_frame runner = { .name = "testing.tRunner" },
				   test = { .name = function };
	const struct profile_frame *const frames[] = { &runner, &test };
	struct profile_stack stack = { .user_depth = COUNT_OF(frames), .frames = frames };

	TRY(stack_find_test(profile, &stack));
	*out = stack.test;
	return NULL;
}

static struct error *add_group(struct profile *profile, struct profile_process *process,
			       const struct parked_group *group)
{
	AUTO_BUFFER struct buffer source = { 0 };
	const char *folder_end = strrchr(group->file, '/');

	buffer_printf(&source, "%s:%u", folder_end ? folder_end + 1 : group->file, group->line);

	struct parked_goroutines parked = { group->count, store_string(profile, group->call),
					    store_string(profile, group->function),
					    store_string(profile, buffer_string(&source)) };
	if (!parked.call || !parked.function || !parked.source ||
	    !ARRAY_PUSH(process->parked, parked))
		return error_no_memory();
	return buffer_check(&source);
}

static bool shows_progress(const struct fact_context *context,
			   const struct profile_process *process,
			   const struct resolved_sample *resolved)
{
	return resolved->wait.woken_ns && !(resolved->wait.flags & (WAIT_SIGNALED | WAIT_KILLED)) &&
	       stream_info_elapsed(context->info, resolved->wait.begin_ns) >
		       process->parked_until_ns + DYING_NS;
}

static struct error *read_sample(const struct fact_context *context,
				 struct resolved_sample *resolved)
{
	struct profile_process *process = resolved->thread->process;
	struct cursor section;

	if (process->parked.count && shows_progress(context, process, resolved))
		process->parked.count = 0;
	if (!section_find(resolved->wait.sections, SECTION_GOROUTINES, &section))
		return NULL;

	const char *test = cursor_string(&section);
	if (test[0] && !resolved->test)
		TRY(name_test(context->profile, test, &resolved->test));
	process->parked.count = 0;
	process->parked_until_ns = stream_info_elapsed(context->info, resolved->end_ns);
	for (struct parked_group group; parked_group_next(&section, &group);)
		TRY(add_group(context->profile, process, &group));
	return NULL;
}

const struct fact_reader goroutine_reader = { .sample = read_sample };
