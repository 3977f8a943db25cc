#include "analysis/time_limits.h"

#include "analysis/awaited.h"

/* Shorter time limits are not looked into, which bounds the work. */
#define LIMITS_IN_RECORDING 100
#define MAX_SIBLINGS 256

/* A sleep is no time limit, and an event loop's timers are its program's own. */
static bool may_have_given_up(const struct profile_span *span)
{
	const struct profile_wait *wait = span->wait;

	return (wait->reason == REASON_FUTEX || wait->reason == REASON_POLL) &&
	       span_timed_out(span) && !span_is_sampled(span) &&
	       !(wait->stack->clues.marks & (MARK_EVENT_LOOP | MARK_LOCK)) &&
	       span_blocked_ns(span) > span->thread->source->duration_ns / LIMITS_IN_RECORDING;
}

/* A pool's thread without a task waits in its library, and never for a reply. */
static bool is_within_task(const struct profile_span *span)
{
	const struct profile_frame *site = span->wait->stack->site;
	const struct profile_object *object = span->detail->object;

	if (span_awaits_exit(span))
		return false;
	if (span->wait->test || (site && !site->runtime && !site->library))
		return true;
	/* Where the script's frames are unknown, a pipe is the best sign that there is. */
	return object && (object->outgoing ||
			  (object->kind == OBJECT_PIPE && !(site && site->kind == FRAME_SCRIPT)));
}

/* It was busy all through the wait, or its last wait by then was within a task. */
static bool had_not_finished(const struct wait_graph *graph, const struct profile_thread *thread,
			     const struct profile_span *span)
{
	const struct lane *lane = lane_of(graph, thread);
	const struct profile_span *last = lane_wait_at(lane, span->woken_ns);

	if (!thread_is_alive(thread, span->woken_ns) || !lane->first)
		return false;
	if (!last || !span_is_blocked(last))
		last = lane_last_sleep(lane, span->woken_ns);
	return !last || last->end_ns < span->begin_ns + span_blocked_ns(span) / 4 ||
	       (is_within_task(last) && !spans_share_place(last, span));
}

static struct error *lead_to_unfinished(struct wait_graph *graph, const struct profile_span *span)
{
	const struct profile_thread *thread =
		node_of(graph, span->thread->process)->youngest_thread;
	struct edge edge = { EDGE_AWAITED, .at_ns = span->woken_ns };

	for (int i = 0; thread && i < MAX_SIBLINGS;
	     i++, thread = lane_of(graph, thread)->elder_in_process) {
		if (thread == span->thread || thread == span->thread->parent ||
		    !had_not_finished(graph, thread, span))
			continue;
		edge.guessed = edge.to;
		edge.to = edge.to ?: thread;
	}
	if (!edge.to)
		return NULL;

	/* Its wait was cancelled, or ended with the process: what it was for never came. */
	const struct profile_span *stuck = lane_wait_at(lane_of(graph, edge.to), span->woken_ns);
	if (stuck && (stuck->waker == span->thread || span_was_broken_off(graph, stuck)) &&
	    !wait_graph_inferred(graph, stuck))
		TRY(wait_graph_infer(graph, stuck, (struct edge){ .kind = EDGE_NONE }));
	return wait_graph_infer(graph, span, edge);
}

struct error *time_limits_add(struct wait_graph *graph)
{
	ARRAY_FOR_EACH(span, graph->profile->spans)
		if (may_have_given_up(span) && !wait_graph_inferred(graph, span) &&
		    (span_looks_like_join(span) || span_is_in_script_call(span, "Future")))
			TRY(lead_to_unfinished(graph, span));
	return NULL;
}

bool time_limit_may_be_alarm(const struct profile_span *span, const struct profile_span *other)
{
	const struct profile_frame *site = span->wait->stack->site;

	return other->thread == span->thread->parent && other->waker == span->thread &&
	       time_between(span->thread->begin_ns, span->begin_ns) < span_blocked_ns(span) / 4 &&
	       !span_looks_like_join(other) &&
	       !(other->wait->stack->clues.marks & MARK_EVENT_LOOP) &&
	       (!site || site->runtime || !site->named);
}

const struct profile_span *time_limit_suspect(const struct wait_graph *graph,
					      const struct profile_span *span)
{
	const struct profile_thread *thread =
		node_of(graph, span->thread->process)->youngest_thread;
	const struct profile_span *found = NULL;

	if (!may_have_given_up(span))
		return NULL;
	for (; thread; thread = lane_of(graph, thread)->elder_in_process) {
		const struct profile_span *other =
			lane_wait_at(lane_of(graph, thread), span->woken_ns);

		if (!other || !span_is_blocked(other) || span_timed_out(other) ||
		    (other->waker && other->waker->process != thread->process) ||
		    !(thread == span->thread->parent ? time_limit_may_be_alarm(span, other)
						     : is_within_task(other)) ||
		    time_between(other->begin_ns, span->begin_ns) > span_blocked_ns(span) / 4)
			continue;
		if (found)
			return NULL;
		found = other;
	}
	return found;
}
