#include "analysis/replay.h"

struct due {
	double at;
	size_t task;
};

/* With the earliest on top. Each task is in one heap at most. */
struct heap {
	struct due *items;
	size_t count;
};

struct event_state {
	uint32_t signals;
	uint32_t waiter; /* a task, from 1 */
};

struct simulation {
	const struct replay_script *script;
	struct replay replay;
	struct replay_result
		*chains; /* by task: the vote on the chain that has led to where it is */
	size_t *next_op; /* by task */
	size_t *ready, ready_count;
	struct event_state *events;
	struct heap sleeping; /* by the time of day */
	struct heap running;  /* by `served` */
	double now;
	double served; /* the CPU time that a thread would have had by now, had it always run */
};

static void heap_push(struct heap *heap, struct due due)
{
	size_t at = heap->count++;

	for (; at && due.at < heap->items[(at - 1) / 2].at; at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = due;
}

static struct due heap_pop(struct heap *heap)
{
	struct due top = heap->items[0], moving = heap->items[--heap->count];
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
		child += child + 1 < heap->count &&
			 heap->items[child + 1].at < heap->items[child].at;
		if (moving.at <= heap->items[child].at)
			break;
		heap->items[at] = heap->items[child];
	}
	heap->items[at] = moving;
	return top;
}

static double length_of(const struct simulation *sim, const struct op *op)
{
	double factor = sim->replay.factors[op->subject];

	if (op->kind == OP_SAMPLED_DELAY && factor < 1 && sim->replay.reading == READ_LOOSELY)
		return 0;
	return (double)op->amount * factor;
}

static void wake(struct simulation *sim, struct event_state *event, size_t waker)
{
	if (!event->waiter)
		return;

	size_t task = TAKE_LEAVING(event->waiter, 0) - 1;
	sim->ready[sim->ready_count++] = task;
	sim->chains[task] = sim->chains[waker];
}

/* Boyer and Moore's vote needs no more than a leader and a lead. */
static void vote(const struct simulation *sim, struct replay_result *chain, const struct op *op)
{
	if (!sim->replay.watched || !sim->replay.watched[op->subject])
		return;
	chain->lead_ns += chain->leader == op->subject ? length_of(sim, op) : -length_of(sim, op);
	if (chain->lead_ns < 0)
		*chain =
			(struct replay_result){ .leader = op->subject, .lead_ns = -chain->lead_ns };
}

/* Does the task's ops up to one that takes time. Gives whether none is left. */
static bool advance(struct simulation *sim, size_t task)
{
	for (size_t *next = &sim->next_op[task]; *next < sim->script->tasks.items[task].end;) {
		const struct op *op = &sim->script->ops.items[(*next)++];

		if (!(op->readings & sim->replay.reading))
			continue;
		if (op->kind == OP_SIGNAL) {
			sim->events[op->subject].signals++;
			wake(sim, &sim->events[op->subject], task);
		} else if (op->kind == OP_AWAIT) {
			if (sim->events[op->subject].signals >= op->amount)
				continue;
			sim->events[op->subject].waiter = (uint32_t)task + 1;
			--*next;
			return false;
		} else if (length_of(sim, op) > 0) {
			bool runs = op->kind == OP_RUN;

			vote(sim, &sim->chains[task], op);
			heap_push(
				runs ? &sim->running : &sim->sleeping,
				(struct due){ (runs ? sim->served : sim->now) + length_of(sim, op),
					      task });
			return false;
		}
	}
	return true;
}

/* Lets time pass until a task has done an op. False if none ever will. */
static bool pass_time(struct simulation *sim)
{
	double rate = MIN(1, sim->replay.cpus / (double)MAX(sim->running.count, 1));
	double run_ns =
		sim->running.count ? (sim->running.items[0].at - sim->served) / rate : INFINITY;
	double sleep_ns = sim->sleeping.count ? sim->sleeping.items[0].at - sim->now : INFINITY;
	double ns = MAX(MIN(run_ns, sleep_ns), 0);

	if (!sim->running.count && !sim->sleeping.count)
		return false;
	sim->now += ns;
	sim->served += ns * rate;
	sim->ready[sim->ready_count++] =
		heap_pop(run_ns <= sleep_ns ? &sim->running : &sim->sleeping).task;
	return true;
}

static double simulate(struct simulation *sim)
{
	for (size_t i = 0; i < sim->script->tasks.count; i++) {
		sim->next_op[i] = sim->script->tasks.items[i].first;
		sim->ready[sim->ready_count++] = i;
	}
	do {
		while (sim->ready_count) {
			size_t task = sim->ready[--sim->ready_count];

			if (advance(sim, task) && task == sim->script->last_task)
				return sim->now;
		}
	} while (pass_time(sim));
	return -1;
}

struct error *replay_run(const struct replay_script *script, struct replay replay,
			 struct replay_result *out)
{
	size_t tasks = script->tasks.count + 1;
	AUTO_FREE size_t *places = calloc(2 * tasks, sizeof(*places));
	AUTO_FREE struct due *dues = calloc(2 * tasks, sizeof(*dues));
	AUTO_FREE struct event_state *events = calloc(script->event_count + 1, sizeof(*events));
	AUTO_FREE struct replay_result *chains = calloc(tasks, sizeof(*chains));

	if (!places || !dues || !events || !chains)
		return error_no_memory();

	double wall_ns = simulate(&(struct simulation){
		.script = script,
		.replay = replay,
		.chains = chains,
		.next_op = places,
		.ready = places + tasks,
		.events = events,
		.sleeping.items = dues,
		.running.items = dues + tasks,
	});
	*out = chains[script->last_task];
	out->wall_ns = wall_ns;
	return NULL;
}
