#include "analysis/run.h"

bool run_can_have_path(const struct profile *profile)
{
	const struct profile_source *source = profile->sources.items[0];

	return profile->sources.count == 1 && source->command_process &&
	       source->states == ALL_WAIT_STATES;
}

static bool passes(struct filter *filter, const struct path_step *step)
{
	const struct activity *what = &step->what;
	const struct profile_wait as_wait = {
		.comm = what->comm,
		.command = what->command,
		.test = what->test,
		.phase = what->phase,
		.state = step->span ? step->span->wait->state : WAIT_PREEMPTED,
		.reason = what->reason,
		.stack = what->stack ?: &(const struct profile_stack){ 0 },
	};
	const struct span_detail detail = { .object = what->object };
	struct verdict verdict = filter_judge_span(
		filter, &(struct profile_span){
				.thread = what->thread, .wait = &as_wait, .detail = &detail });

	return verdict.keep && !verdict.idle;
}

struct error *run_find_path(struct run *run, const struct profile_filter *typed)
{
	AUTO(filter_free) struct filter *filter = NULL;

	TRY(filter_new(typed, &filter));
	TRY(critical_path_find(run->unfiltered ?: run->profile, 0, &run->path));
	run->has_path = true;
	TABLE_FOR_EACH(const struct path_step, step, &run->path.steps)
		if (step->ns && passes(filter, step) && !ARRAY_PUSH(run->steps, step))
			return error_no_memory();
	return NULL;
}

void run_release(struct run *run)
{
	free(run->steps.items);
	critical_path_release(&run->path);
	profile_free_cleanup(&run->unfiltered);
	profile_free_cleanup(&run->profile);
}

uint64_t run_wall_ns(const struct run *run)
{
	return run->has_path ? run->path.wall_ns : run->profile->duration_ns;
}

const struct profile_process *run_failed_command(const struct run *run)
{
	ARRAY_FOR_EACH(source, run->profile->sources) {
		const struct profile_process *command = (*source)->command_process;

		if (command && command->exit.known &&
		    (command->exit.status || command->exit.signal))
			return command;
	}
	return NULL;
}
