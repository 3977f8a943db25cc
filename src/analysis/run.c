#include "analysis/run.h"

#define FAR_SMALLER_DIVISOR 10

static bool passes(struct filter *filter, const struct path_step *step)
{
	struct verdict verdict = filter_judge(
		filter, &step->what, step->span ? step->span->wait->state : WAIT_PREEMPTED);

	return verdict.keep && !verdict.idle;
}

struct error *run_find_path(struct run *run, const struct profile_filter *typed)
{
	const struct profile_source *source = run->profile->sources.items[0];
	AUTO(filter_free) struct filter *filter = NULL;

	if (run->profile->sources.count > 1 || !source->command_process ||
	    source->states != ALL_WAIT_STATES || typed->time)
		return NULL;
	TRY(filter_new(typed, &filter));
	TRY(critical_path_find(run->profile, 0, &run->path));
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
