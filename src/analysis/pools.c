#include "analysis/pools.h"

/* A worker that did fewer things than this may have been given just those. */
#define TASKS_OF_A_WORKER 4
#define TESTS_OF_A_SURE_WORKER 8

struct load {
	double removed_ns;
	size_t delays, tests;
};

static struct load load_of(const struct replay_script *script, const struct replay_task *task,
			   const double *factors)
{
	struct load load = { 0 };
	const char *test = NULL;

	for (size_t i = task->first; i < task->end; i++) {
		const struct op *op = &script->ops.items[i];

		if (op->kind == OP_SIGNAL || op->kind == OP_AWAIT)
			continue;

		const struct activity *what = &script->activities.items[op->subject];
		load.removed_ns += (double)op->amount * (1 - factors[op->subject]);
		load.delays += op->kind == OP_DELAY;
		load.tests += what->test && what->test != test;
		test = what->test ?: test;
	}
	return load;
}

static bool are_peers(const struct profile_thread *a, const struct profile_thread *b)
{
	uint64_t from_ns = MAX(a->begin_ns, b->begin_ns), to_ns = MIN(a->end_ns, b->end_ns);
	size_t stem = strcspn(a->comm, "0123456789");

	return a->parent == b->parent && !strncmp(a->comm, b->comm, stem) &&
	       (a->process == b->process || a->process->command == b->process->command) &&
	       to_ns > from_ns &&
	       to_ns - from_ns > MAX(a->end_ns - a->begin_ns, b->end_ns - b->begin_ns) / 5 * 4;
}

/* The workers of a lock convoy take turns, and each turn that is shortened counts in full. */
static bool takes_turns(const struct critical_path *path, const struct profile_thread *worker)
{
	uint64_t ns = 0;

	TABLE_FOR_EACH(struct path_step, step, &path->steps) {
		const struct profile_thread *waiter =
			step->via_count ? step->via[step->via_count - 1]->thread : NULL;

		if (waiter && are_peers(waiter, worker) && are_peers(step->what.thread, worker))
			ns += step->ns;
	}
	return ns > path->wall_ns / 10;
}

struct rebalanced pool_rebalanced(const struct critical_path *path,
				  const struct replay_script *script, const double *factors)
{
	const struct profile_thread *most = NULL;
	double most_ns = 0, all_ns = 0, pool_ns = 0;
	size_t workers = 0, sure_workers = 0;

	ARRAY_FOR_EACH(task, script->tasks) {
		double ns = load_of(script, task, factors).removed_ns;

		all_ns += ns;
		if (ns > most_ns) {
			most = task->thread;
			most_ns = ns;
		}
	}
	ARRAY_FOR_EACH(task, script->tasks) {
		if (!most || !task->awaited || !are_peers(most, task->thread))
			continue;

		struct load load = load_of(script, task, factors);
		pool_ns += load.removed_ns;
		workers += load.delays >= TASKS_OF_A_WORKER || load.tests || load.removed_ns > 0;
		sure_workers += load.tests >= TESTS_OF_A_SURE_WORKER;
	}
	if (workers < 2 || pool_ns < 0.9 * all_ns || takes_turns(path, most))
		return (struct rebalanced){ 0 };
	return (struct rebalanced){ true, sure_workers == workers, pool_ns / (double)workers };
}
