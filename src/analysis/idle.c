#include "analysis/idle.h"

#include "analysis/path.h"
#include "profile/idle.h"

struct thread_facts {
	bool is_needed; /* the path came through it, or it ended a wait of some length */
	bool was_taken_along;
};

struct judge {
	struct wait_graph graph;
	uint8_t *roles;		      /* by span */
	struct thread_facts *threads; /* by thread */
	uint8_t *hints;		      /* by stack: an enum futex_hint, plus 1 once it is known */
};

static enum futex_hint hint_of(struct judge *judge, const struct profile_stack *stack)
{
	uint8_t *known = &judge->hints[stack->index];

	if (!*known)
		*known = 1 + futex_hint_of(stack);
	return *known - 1;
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
	if (hint != HINT_SCHEDULER && lane_of(&judge->graph, thread)->takes_turns)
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

/* It watches descriptors with a time limit, and does so again and again, as a server does. */
static bool is_watching(const struct judge *judge, const struct profile_span *span)
{
	const struct lane *lane = lane_of(&judge->graph, span->thread);
	const struct profile_span *after = lane_sleep_after(lane, span),
				  *before = lane_sleep_before(lane, span);

	return span->wait->reason == REASON_POLL && span_looks_idle(span) &&
	       ((after && spans_share_place(after, span)) ||
		(before && spans_share_place(before, span)));
}

static bool is_idle(struct judge *judge, const struct profile_span *span, enum path_role role,
		    bool suggested)
{
	const struct thread_facts *thread = &judge->threads[span->thread->index];

	if (role == PATH_STEP)
		return false;
	if (role == PATH_THROUGH && !span_is_lock_wait(span) &&
	    !lane_of(&judge->graph, span->thread)->takes_turns &&
	    (span_is_parked_by_runtime(span) ||
	     wait_graph_edge(&judge->graph, span, span->woken_ns - 1).kind == EDGE_AWAITED))
		return suggested;
	if (role == PATH_THROUGH)
		return suggested && is_delegated(span);
	if (span->wait->state != WAIT_SLEEP)
		return suggested;
	if (thread->was_taken_along && !thread->is_needed && !span_is_lock_wait(span))
		return true;
	if (span->thread->source->command_process && span_timed_out(span) &&
	    is_watching(judge, span))
		return true;
	return span_is_futex_wait(span) ? futex_is_idle(judge, span, suggested) : suggested;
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
	for (size_t i = 0; i < profile->spans.count; i++) {
		const struct profile_span *span = &profile->spans.items[i];

		if (span_is_blocked(span) && span->thread->source->ours)
			idle[i] = is_idle(&judge, span, judge.roles[i], idle[i]);
	}
	return NULL;
}
