#include "analysis/idle.h"

#include "analysis/path.h"
#include "profile/idle.h"

/* Threads that take turns have this many of them on their way at once, on average. */
#define FEWEST_ON_TURN 0.7
#define MOST_ON_TURN 1.35
#define LEAST_TURNS 3

struct thread_facts {
	bool is_needed; /* the path came through it, or it ended a wait of some length */
	bool was_taken_along;
};

/* The futex waits of one process at one call site. */
struct place {
	double waited_ns, by_peers_ns, by_others_ns;
	double presence_ns; /* the lives of the threads that wait here, less their other idleness */
	uint64_t first_ns, last_ns;
	size_t threads, turns;
	double most_work_ns;
};

struct judge {
	struct wait_graph graph;
	uint8_t *roles;		      /* by span */
	struct thread_facts *threads; /* by thread */
	uint8_t *hints;		      /* by stack: an enum futex_hint, plus 1 once it is known */
	struct table places;
	struct table waiters; /* from a place and a thread to the time that it waited there */
};

static enum futex_hint hint_of(struct judge *judge, const struct profile_stack *stack)
{
	uint8_t *known = &judge->hints[stack->index];

	if (!*known)
		*known = 1 + futex_hint_of(stack);
	return *known - 1;
}

static bool is_futex_wait(const struct profile_span *span)
{
	return span->wait->reason == REASON_FUTEX && span_is_blocked(span) &&
	       !span_awaits_exit(span);
}

static struct place *place_of(struct judge *judge, const struct profile_span *span)
{
	const struct profile_frame *site = span->wait->stack->site;
	const uintptr_t key[] = { span->thread->process->index,
				  (uintptr_t)(site ? site->name : NULL) };

	return table_intern(&judge->places, key, sizeof(key), sizeof(struct place), NULL);
}

struct waiter {
	struct place *place;
	const struct profile_thread *thread;
	double waited_ns;
};

static struct error *note_waiter(struct judge *judge, const struct profile_span *span)
{
	struct place *place = place_of(judge, span);
	const uintptr_t key[] = { (uintptr_t)place, span->thread->index };
	struct waiter *waiter =
		place ? table_intern(&judge->waiters, key, sizeof(key), sizeof(*waiter), NULL)
		      : NULL;

	if (!waiter)
		return error_no_memory();
	*waiter =
		(struct waiter){ place, span->thread, waiter->waited_ns + (double)span->weight_ns };
	return NULL;
}

static void note_waker(struct judge *judge, const struct profile_span *span)
{
	struct place *place = place_of(judge, span);
	const uintptr_t key[] = { (uintptr_t)place, span->waker ? span->waker->index : SIZE_MAX };

	if (!place || span_timed_out(span) || span->detail->waker_kind == WAKER_NONE)
		return;
	if (table_find(&judge->waiters, key, sizeof(key))) {
		place->by_peers_ns += (double)span->weight_ns;
		place->turns++;
	} else {
		place->by_others_ns += (double)span->weight_ns;
	}
}

/* A thread that watches for events, as a scheduler's does, is not using its turn. */
static double polling_ns(const struct lane *lane)
{
	double ns = 0;

	for (const struct profile_span *span = lane->first; span < lane->end; span++)
		ns += span->wait->reason == REASON_POLL ? (double)span->weight_ns : 0;
	return ns;
}

static struct error *survey_places(struct judge *judge)
{
	const struct profile *profile = judge->graph.profile;

	ARRAY_FOR_EACH(span, profile->spans)
		if (is_futex_wait(span) && !span_is_lock_wait(span))
			TRY(note_waiter(judge, span));
	ARRAY_FOR_EACH(span, profile->spans)
		if (is_futex_wait(span) && !span_is_lock_wait(span))
			note_waker(judge, span);
	TABLE_FOR_EACH(struct waiter, waiter, &judge->waiters) {
		struct place *place = waiter->place;
		const struct profile_thread *thread = waiter->thread;
		double life_ns = (double)(thread->end_ns - thread->begin_ns);

		if (place->turns < LEAST_TURNS || waiter->waited_ns < life_ns / 10)
			continue;
		life_ns -= polling_ns(lane_of(&judge->graph, thread));
		place->first_ns = place->threads++ ? MIN(place->first_ns, thread->begin_ns)
						   : thread->begin_ns;
		place->last_ns = MAX(place->last_ns, thread->end_ns);
		place->waited_ns += waiter->waited_ns;
		place->presence_ns += life_ns;
		place->most_work_ns = MAX(place->most_work_ns, life_ns - waiter->waited_ns);
	}
	return NULL;
}

/*
 * A lock shows, whatever it is built on: only those who wait at the place wake each other, one of
 * them is always on its way, and each has its share of that.
 */
static bool is_taken_in_turns(const struct place *place)
{
	double work_ns = place ? place->presence_ns - place->waited_ns : 0;
	double on_turn =
		work_ns > 0 ? work_ns / (double)MAX(place->last_ns - place->first_ns, 1) : 0;

	return on_turn > FEWEST_ON_TURN && on_turn < MOST_ON_TURN && place->threads > 1 &&
	       place->by_others_ns < place->by_peers_ns / 10 &&
	       place->most_work_ns < work_ns * (0.25 + 1 / (double)place->threads);
}

/* It took no turn after this wait: whoever woke it only sent it home. */
static bool is_last_before_exit(const struct judge *judge, const struct profile_span *span)
{
	return span->thread->exited &&
	       span->thread->end_ns - MIN(span->thread->end_ns, span->end_ns) <
		       span_blocked_ns(span) / 10 &&
	       !judge->threads[span->thread->index].is_needed;
}

static bool futex_is_idle(struct judge *judge, const struct profile_span *span, bool suggested)
{
	const struct profile_thread *thread = span->thread;
	enum futex_hint hint = hint_of(judge, span->wait->stack);

	if (span_is_lock_wait(span) || span_ended_by_exit(span))
		return suggested;
	if (hint == HINT_LOCK)
		return false;
	if (hint != HINT_SCHEDULER && is_taken_in_turns(place_of(judge, span)))
		return false;
	if (suggested || thread == thread->process->first_thread)
		return suggested;
	return hint != HINT_NONE || (span->waker && is_last_before_exit(judge, span));
}

/* Its time is told under the commands and threads that did the work. */
static bool is_delegated(const struct profile_span *span)
{
	return span_awaits_exit(span) || span_ended_by_exit(span) ||
	       (span->waker &&
		profile_process_is_below(span->waker->process, span->thread->process) &&
		!(span->detail->object && span->detail->object->outgoing));
}

static bool is_idle(struct judge *judge, const struct profile_span *span, enum path_role role,
		    bool suggested)
{
	const struct thread_facts *thread = &judge->threads[span->thread->index];
	struct edge edge = wait_graph_edge(&judge->graph, span, span->woken_ns - 1);

	if (role == PATH_STEP)
		return false;
	if (role == PATH_THROUGH && edge.kind == EDGE_AWAITED && !span_is_lock_wait(span))
		return suggested;
	if (role == PATH_THROUGH)
		return suggested && is_delegated(span);
	if (span->wait->state != WAIT_SLEEP)
		return suggested;
	if (thread->was_taken_along && !thread->is_needed && !span_is_lock_wait(span))
		return true;
	return is_futex_wait(span) ? futex_is_idle(judge, span, suggested) : suggested;
}

static void survey_threads(struct judge *judge)
{
	const struct profile *profile = judge->graph.profile;

	ARRAY_FOR_EACH(entry, profile->threads) {
		const struct profile_thread *thread = *entry;
		const struct process_node *node = node_of(&judge->graph, thread->process);

		judge->threads[thread->index].was_taken_along =
			!node->hung && !node->timed_out &&
			thread != thread->process->first_thread &&
			thread_was_taken_along(&judge->graph, thread);
	}
	for (size_t i = 0; i < profile->spans.count; i++) {
		const struct profile_span *span = &profile->spans.items[i];
		const struct profile_thread *waker = span->waker;

		if (judge->roles[i] == PATH_STEP && span_is_blocked(span))
			judge->threads[span->thread->index].is_needed = true;
		if (waker && span_is_blocked(span) && !span_ended_by_exit(span) &&
		    span->weight_ns > (waker->end_ns - waker->begin_ns) / 100)
			judge->threads[waker->index].is_needed = true;
	}
}

static void judge_release(struct judge *judge)
{
	wait_graph_release(&judge->graph);
	free(judge->roles);
	free(judge->threads);
	free(judge->hints);
	table_release(&judge->places);
	table_release(&judge->waiters);
}

struct error *idle_judge(const struct profile *profile, bool *idle)
{
	__attribute__((cleanup(judge_release))) struct judge judge = {
		.roles = calloc(profile->spans.count + 1, 1),
		.threads = calloc(profile->threads.count + 1, sizeof(*judge.threads)),
		.hints = calloc(profile->stacks.count + 1, 1),
	};

	if (!judge.roles || !judge.threads || !judge.hints)
		return error_no_memory();
	TRY(wait_graph_build(profile, NULL, &judge.graph));
	ARRAY_FOR_EACH(source, profile->sources) {
		const struct profile_process *command = (*source)->command_process;

		if (command && (*source)->ours && (*source)->states == ALL_WAIT_STATES)
			TRY(path_mark_roles(&judge.graph, command, judge.roles));
	}
	survey_threads(&judge);
	TRY(survey_places(&judge));
	for (size_t i = 0; i < profile->spans.count; i++) {
		const struct profile_span *span = &profile->spans.items[i];

		if (span_is_blocked(span) && span->thread->source->ours)
			idle[i] = is_idle(&judge, span, judge.roles[i], idle[i]);
	}
	return NULL;
}
