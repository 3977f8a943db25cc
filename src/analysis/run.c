#include "analysis/run.h"

#define FAR_SMALLER_DIVISOR 10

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

static const char *source_of(const struct path_step *step)
{
	return step->what.stack ? step->what.stack->source : NULL;
}

unsigned steps_mixed(const struct path_step *a, const struct path_step *b)
{
	if (!a || !b || MIN(a->ns, b->ns) < MAX(a->ns, b->ns) / FAR_SMALLER_DIVISOR)
		return 0;
	return (source_of(a) != source_of(b) ? MIXED_LINES : 0) |
	       (a->what.object != b->what.object ? MIXED_OBJECTS : 0) |
	       (a->what.phase != b->what.phase ? MIXED_PHASES : 0);
}

struct activity step_unmixed(const struct path_step *step, unsigned mixed,
			     struct profile_stack *scratch)
{
	struct activity what = step->what;

	if (mixed & MIXED_LINES && what.stack) {
		*scratch = *what.stack;
		scratch->source = NULL;
		what.stack = scratch;
	}
	what.object = mixed & MIXED_OBJECTS ? NULL : what.object;
	what.phase = mixed & MIXED_PHASES ? NULL : what.phase;
	return what;
}
