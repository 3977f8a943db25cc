#include "analysis/wait_graph.h"

#include "analysis/endings.h"
#include "analysis/time_limits.h"
#include "analysis/turns.h"

/* A wait is not laid on a nap that was over before it, and is this many times as long. */
#define DISPROPORTION 10
/* So many waits of one length at one place are a rhythm. */
#define BEATS 4
#define SHORTEST_TICK_NS 10000000
/* epoll and its users count in milliseconds. */
#define TIMER_ROUNDING_NS 2000000
#define MAX_SIBLINGS 256
/* For a thread to end, after its last nap. */
#define SLACK_NS 2000000
/* Bounds a search past preemptions and samples of running time. */
#define MAX_SKIPPED_SPANS 256

const struct profile_span *lane_after(const struct lane *lane, uint64_t at_ns)
{
	const struct profile_span *low = lane->first, *high = lane->end;

	while (low < high) {
		const struct profile_span *middle = low + (high - low) / 2;

		if (middle->end_ns <= at_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct profile_span *lane_wait_at(const struct lane *lane, uint64_t at_ns)
{
	const struct profile_span *span = lane_after(lane, at_ns - !!at_ns);

	return span < lane->end && !span_is_running(span) && span->begin_ns < at_ns ? span : NULL;
}

static bool is_sleep(const struct profile_span *span)
{
	return span->wait->state == WAIT_SLEEP && !span_is_running(span);
}

const struct profile_span *lane_sleep_before(const struct lane *lane,
					     const struct profile_span *span)
{
	for (int i = 0; span > lane->first && i < MAX_SKIPPED_SPANS; i++)
		if (is_sleep(--span))
			return span;
	return NULL;
}

const struct profile_span *lane_last_sleep(const struct lane *lane, uint64_t at_ns)
{
	return lane_sleep_before(lane, lane_after(lane, at_ns));
}

const struct profile_span *lane_sleep_after(const struct lane *lane,
					    const struct profile_span *span)
{
	for (int i = 0; ++span < lane->end && i < MAX_SKIPPED_SPANS; i++)
		if (is_sleep(span))
			return span;
	return NULL;
}

const char *lane_test_before(const struct lane *lane, const struct profile_span *next)
{
	const struct profile_span *after = next;

	while (after < lane->end && span_hides_place(after) && after - next < MAX_SKIPPED_SPANS)
		after++;
	if (after == lane->end || !after->wait->test)
		return NULL;
	for (int i = 0; next > lane->first && i < MAX_SKIPPED_SPANS; i++)
		if (!span_hides_place(--next))
			return next->wait->test == after->wait->test ? next->wait->test : NULL;
	return NULL;
}

bool span_ended_by_exit(const struct profile_span *span)
{
	const struct profile_stack *stack = span->detail->waker_stack;

	return span->detail->flags & WAIT_WAKER_EXITING ||
	       (stack && stack->clues.marks & MARK_EXIT) ||
	       (span->waker && span->waker->exited && span->waker->end_ns <= span->woken_ns);
}

bool span_looks_idle(const struct profile_span *span)
{
	unsigned marks = span->wait->stack->clues.marks;

	switch (span->wait->reason) {
	case REASON_FUTEX:
		return marks & MARK_PARKED && !(marks & MARK_LOCK);
	case REASON_SLEEP:
		return marks & MARK_CHORES;
	case REASON_POLL:
		return !span->detail->object || !span->detail->object->outgoing;
	case REASON_ACCEPT:
	case REASON_EVENT:
	case REASON_KERNEL_IDLE:
		return true;
	default:
		return false;
	}
}

bool span_is_parked_by_runtime(const struct profile_span *span)
{
	const struct profile_frame *site = span->wait->stack->site;
	enum reason reason = span->wait->reason;

	return (reason == REASON_FUTEX || reason == REASON_SLEEP) && span_looks_idle(span) &&
	       !span->wait->test && (!site || site->runtime || site->library);
}

bool span_is_lock_wait(const struct profile_span *span)
{
	/* A futex that a thread's exit woke was a join, whatever its functions are called. */
	return profile_wait_is_for_lock(span->wait) &&
	       (span->wait->reason != REASON_FUTEX || span->detail->flags & WAIT_KILLED ||
		!span_ended_by_exit(span));
}

bool span_awaits_exit(const struct profile_span *span)
{
	const struct profile_wait *wait = span->wait;

	return wait->reason == REASON_CHILD || wait->reason == REASON_SIGNAL ||
	       (wait->reason == REASON_FUTEX && wait->stack->clues.marks & MARK_JOIN);
}

bool thread_was_taken_along(const struct wait_graph *graph, const struct profile_thread *thread)
{
	const struct profile_thread *ender = node_of(graph, thread->process)->ender;
	const struct lane *lane = lane_of(graph, thread);
	const struct profile_span *last = lane_sleep_before(lane, lane->end);

	if (thread == ender || !thread->exited || !ender->exited)
		return false;
	if (thread->ending)
		return thread->ending != ENDING_ALONE;
	return thread->end_ns >= ender->end_ns ||
	       (last && last->waker == ender && span_ended_by_exit(last));
}

/* A thread that this one started as an alarm clock broke into the wait, and did not fulfil it. */
static bool was_ended_by_alarm(const struct wait_graph *graph, const struct profile_span *span)
{
	const struct profile_thread *waker = span->waker;

	if (!(span->detail->flags & WAIT_SIGNALED) || span->detail->flags & WAIT_KILLED ||
	    span_awaits_exit(span) || waker->parent != span->thread ||
	    waker->process != span->thread->process)
		return false;

	const struct profile_span *alarm =
		lane_wait_at(lane_of(graph, waker), span->woken_ns - span_blocked_ns(span) / 4);
	return alarm && span_timed_out(alarm);
}

/* What the kernel does for a thread is the thread's own doing, whoever ends the wait. */
static bool is_wakers_doing(const struct wait_graph *graph, const struct profile_span *span)
{
	const struct profile_wait *wait = span->wait;

	if (!span->waker || span->waker == span->thread || lane_of(graph, span->waker)->kernel)
		return false;
	if (wait->state != WAIT_SLEEP)
		return wait->reason == REASON_CHILD || wait->reason == REASON_KERNEL_LOCK;
	if (was_ended_by_alarm(graph, span))
		return false;
	if (wait->reason != REASON_SLEEP)
		return true;

	/* A signal broke into a sleep, which then went on. */
	const struct profile_span *next = lane_sleep_after(lane_of(graph, span->thread), span);
	return !next || next->wait->reason != REASON_SLEEP;
}

/* Whether the waker was passing the time when the wait began, and not working towards its end. */
static bool found_waker_at_leisure(const struct wait_graph *graph, const struct profile_span *span)
{
	const struct lane *lane = lane_of(graph, span->waker);
	uint64_t since_ns = span_waiting_since(graph, span);
	const struct profile_span *pastime = lane_after(lane, since_ns);
	enum reason reason = span->wait->reason;

	/* A helper that is handed work has no past of its own to return to. */
	if (span_is_parked_by_runtime(span))
		return false;
	if (pastime == lane->end || !span_is_blocked(pastime) || pastime->begin_ns > since_ns)
		pastime = lane_sleep_before(lane, pastime);
	if (!pastime || is_wakers_doing(graph, pastime))
		return false;
	/* A thread that was started for one job, and ends with it, waited as a part of that job. */
	if (span_timed_out(pastime) && span->waker->parent == span->thread &&
	    span->waker->ending == ENDING_ALONE &&
	    time_between(span->waker->end_ns, span->woken_ns) <
		    (span->woken_ns - MIN(span->woken_ns, span->waker->begin_ns)) / DISPROPORTION)
		return false;
	/* A server idled until a request came by a way that names no waker. */
	if ((reason == REASON_SOCKET || reason == REASON_POLL) && span_looks_idle(pastime))
		return true;
	return (span_looks_idle(pastime) || pastime->wait->reason == REASON_SLEEP) &&
	       pastime->end_ns <= since_ns &&
	       span->woken_ns - since_ns < span_blocked_ns(pastime) / DISPROPORTION;
}

static uint64_t time_limit_of(const struct profile_span *span)
{
	return span->detail->object ? span->detail->object->timer_ns : 0;
}

/* An event loop that is woken early waits again, for what is left of its timer. */
static uint64_t whole_timer_ns(const struct lane *lane, const struct profile_span *span)
{
	uint64_t due_ns = span->begin_ns + time_limit_of(span);
	const struct profile_span *before;

	for (int i = 0;
	     i < MAX_SKIPPED_SPANS && (before = lane_sleep_before(lane, span)) &&
	     time_limit_of(before) && !span_timed_out(before) &&
	     time_between(before->begin_ns + time_limit_of(before), due_ns) < TIMER_ROUNDING_NS;
	     i++)
		span = before;
	return due_ns - span->begin_ns;
}

/*
 * An event loop's timers are its program's own, unless each is about as long as the last, or is an
 * alarm that comes by the same way as the wake.
 */
static bool is_tick_before(const struct lane *lane, const struct profile_span *tick,
			   const struct profile_span *span)
{
	const struct profile_object *limit = tick->detail->object, *next = span->detail->object;

	if (!span_timed_out(tick) || !spans_share_place(tick, span) || span_is_sampled(tick) ||
	    span->begin_ns - MIN(span->begin_ns, tick->end_ns) > span_blocked_ns(tick) / 4)
		return false;
	if (span->wait->reason != REASON_POLL || !limit || !next)
		return span->wait->reason == REASON_FUTEX;
	if (limit->kind == OBJECT_TIMER)
		return limit->timer_ns &&
		       time_between(whole_timer_ns(lane, tick), next->timer_ns) <=
			       MAX(next->timer_ns / 8, TIMER_ROUNDING_NS / 2);
	return limit->name == next->name && tick->wait->stack == span->wait->stack;
}

const struct profile_span *span_after_ticks(const struct wait_graph *graph,
					    const struct profile_span *span)
{
	const struct lane *lane = lane_of(graph, span->thread);
	const struct profile_span *last = span, *next;

	for (int i = 0; i < MAX_SKIPPED_SPANS && span_timed_out(last) &&
			(next = lane_sleep_after(lane, last)) && is_tick_before(lane, last, next);
	     i++)
		last = next;
	return last->waker ? last : span;
}

uint64_t span_waiting_since(const struct wait_graph *graph, const struct profile_span *span)
{
	const struct lane *lane = lane_of(graph, span->thread);

	/* Each wait of a series that has an inferred edge has one of its own. */
	if (span_timed_out(span) || wait_graph_inferred(graph, span))
		return span->begin_ns;
	for (const struct profile_span *tick;
	     (tick = lane_sleep_before(lane, span)) && is_tick_before(lane, tick, span);)
		span = tick;
	return span->begin_ns;
}

static bool is_nap(const struct profile_span *span)
{
	return span_timed_out(span) || span->wait->reason == REASON_CHILD;
}

/* The last of several naps in a row, of about one length at one place; or NULL. */
static const struct profile_span *last_beat(const struct lane *lane)
{
	const struct profile_span *last = NULL, *span = lane->end;
	uint64_t naps_ns = 0;
	int beats = 0;

	for (int i = 0; beats < BEATS && i < 4 * BEATS; i++) {
		if (!(span = lane_sleep_before(lane, span)))
			return NULL;
		if (!is_nap(span) || (last && !spans_share_place(span, last)))
			continue;
		last = last ?: span;
		if (span_blocked_ns(span) / 2 > span_blocked_ns(last) ||
		    span_blocked_ns(last) / 2 > span_blocked_ns(span))
			return NULL;
		naps_ns += span->weight_ns;
		beats++;
	}
	/* It did little else. */
	return beats == BEATS && naps_ns > (last->end_ns - span->begin_ns) / 3 ? last : NULL;
}

bool thread_napped_until_told(const struct wait_graph *graph, const struct profile_thread *thread,
			      uint64_t since_ns)
{
	const struct lane *lane = lane_of(graph, thread);
	const struct profile_span *last = thread->exited ? lane->last_beat : NULL;

	if (!last)
		return false;

	uint64_t unseen_ns = span_is_sampled(last) ? 4 * last->weight_ns : 0;
	uint64_t done_ns = last->woken_ns + span_blocked_ns(last) + unseen_ns + SLACK_NS;

	if (last->begin_ns > since_ns + unseen_ns)
		return false;
	for (const struct profile_span *span = last; span < lane->end; span++)
		done_ns += span_is_running(span) ? 0 : span->end_ns - span->woken_ns;
	return thread->end_ns <= done_ns;
}

/*
 * A runtime's helper that its own timer has just woken is handed work with no wake. The thread that
 * did so goes to sleep right then, until the helper wakes it or ends their process.
 */
static const struct profile_thread *find_requester(const struct wait_graph *graph,
						   const struct profile_span *tick)
{
	const struct profile_thread *thread =
		node_of(graph, tick->thread->process)->youngest_thread;
	const struct profile_span *next = lane_sleep_after(lane_of(graph, tick->thread), tick),
				  *first = NULL;
	uint64_t until_ns =
		MIN(next ? next->begin_ns : UINT64_MAX, tick->end_ns + span_blocked_ns(tick) / 10);

	for (int i = 0; thread && i < MAX_SIBLINGS;
	     i++, thread = lane_of(graph, thread)->elder_in_process) {
		const struct lane *lane = lane_of(graph, thread);
		const struct profile_span *span = lane_after(lane, tick->woken_ns);

		if (span < lane->end && !is_sleep(span))
			span = lane_sleep_after(lane, span);
		if (span && span < lane->end && thread != tick->thread &&
		    thread->begin_ns < tick->woken_ns && span->begin_ns >= tick->woken_ns &&
		    span->begin_ns <= until_ns && !span_is_parked_by_runtime(span) &&
		    (span->waker == tick->thread || span->detail->flags & WAIT_KILLED) &&
		    (!first || span->begin_ns < first->begin_ns))
			first = span;
	}
	return first ? first->thread : NULL;
}

/*
 * A runtime's monitor has no work of its own. It hands on what a thread that runs, or has just
 * blocked, is keeping from the others.
 */
static const struct profile_thread *find_watched(const struct wait_graph *graph,
						 const struct profile_span *nap)
{
	const struct profile_thread *thread = node_of(graph, nap->thread->process)->youngest_thread;
	const struct profile_thread *latest = NULL;
	uint64_t latest_ns = 0;

	for (int i = 0; thread && i < MAX_SIBLINGS;
	     i++, thread = lane_of(graph, thread)->elder_in_process) {
		if (thread == nap->thread || !thread_is_alive(thread, nap->woken_ns))
			continue;

		const struct profile_span *wait =
			lane_wait_at(lane_of(graph, thread), nap->woken_ns);
		if (!wait || wait->woken_ns < nap->woken_ns)
			return thread;
		if (!span_is_parked_by_runtime(wait) && wait->begin_ns >= latest_ns) {
			latest = thread;
			latest_ns = wait->begin_ns;
		}
	}
	return latest;
}

/* Who waits for a lock with a time limit, as for an interpreter's, asks again when it runs out. */
static struct edge edge_of_timer(const struct wait_graph *graph, const struct profile_span *span)
{
	const struct profile_thread *holder = NULL;

	if (span->wait->reason == REASON_SLEEP && span_is_parked_by_runtime(span) &&
	    (holder = find_watched(graph, span)))
		return (struct edge){ EDGE_WAKE, holder, .at_ns = span->woken_ns };
	if (span_blocked_ns(span) >= SHORTEST_TICK_NS &&
	    !lane_of(graph, span->thread)->takes_turns && span_is_parked_by_runtime(span) &&
	    (holder = find_requester(graph, span)))
		return (struct edge){ EDGE_WAKE, holder, .at_ns = span->woken_ns };
	if (span_is_lock_wait(span) && span->detail->awaited != span->thread)
		holder = span->detail->awaited;
	if (!holder && span_is_futex_wait(span) && lane_of(graph, span->thread)->takes_turns)
		holder = turns_holder(graph, span);
	if (!holder || !thread_is_alive(holder, span->woken_ns))
		return (struct edge){ .kind = EDGE_NONE };
	return (struct edge){ EDGE_LOCK, holder, .at_ns = span->woken_ns };
}

static struct edge edge_of_wake(const struct wait_graph *graph, const struct profile_span *span)
{
	if (span_timed_out(span))
		return edge_of_timer(graph, span);
	if (!is_wakers_doing(graph, span))
		return (struct edge){ .kind = EDGE_NONE };

	const struct profile_process *from = span->thread->process, *to = span->waker->process;
	struct edge edge = { EDGE_WAKE, span->waker, .at_ns = span->woken_ns };
	bool exit = span_ended_by_exit(span);

	/* The last thread to go tells of a process's end, whichever brought that about. */
	if (exit && from != to && to->exited && node_of(graph, to)->ender)
		edge.to = node_of(graph, to)->ender;
	if (span_is_lock_wait(span))
		edge.kind = EDGE_LOCK;
	else if (node_of(graph, from)->of_root && !node_of(graph, to)->of_root)
		edge.kind = EDGE_REQUEST;
	else if (thread_napped_until_told(graph, edge.to, span->begin_ns))
		edge.kind = EDGE_AWAITED;
	else if (exit || span->wait->reason == REASON_CHILD)
		edge.kind = EDGE_EXIT;
	else if (!span_awaits_exit(span) && found_waker_at_leisure(graph, span))
		edge.kind = EDGE_REQUEST;
	return edge;
}

const struct edge *wait_graph_inferred(const struct wait_graph *graph,
				       const struct profile_span *span)
{
	size_t index = (size_t)(span - graph->profile->spans.items);

	if (!(graph->has_inferred[index / 8] >> index % 8 & 1))
		return NULL;
	return table_find(&graph->inferred, &index, sizeof(index));
}

struct error *wait_graph_infer(struct wait_graph *graph, const struct profile_span *span,
			       struct edge edge)
{
	size_t index = (size_t)(span - graph->profile->spans.items);
	struct edge *kept =
		table_intern(&graph->inferred, &index, sizeof(index), sizeof(*kept), NULL);

	if (!kept)
		return error_no_memory();
	*kept = edge;
	graph->has_inferred[index / 8] |= 1 << index % 8;
	return NULL;
}

struct edge wait_graph_edge(const struct wait_graph *graph, const struct profile_span *span,
			    uint64_t at_ns)
{
	const struct process_node *node = node_of(graph, span->thread->process);
	const struct edge *inferred = wait_graph_inferred(graph, span);
	/* A process that shuts down on a signal ends its threads' waits in good order. */
	bool woken_by_sibling = at_ns >= span->woken_ns && span->waker &&
				span->waker->process == span->thread->process;
	struct edge edge = inferred && !woken_by_sibling ? *inferred : edge_of_wake(graph, span);

	/* Who clears a helper away has not waited for it. */
	if (inferred && node->killer && !node->hung && span->waker == node->killer &&
	    at_ns >= span->woken_ns)
		edge = (struct edge){ EDGE_KILL, node->killer, .at_ns = span->woken_ns };
	edge.at_ns = MIN(edge.at_ns, at_ns);
	return edge;
}

static void lay_lanes(struct wait_graph *graph)
{
	ARRAY_FOR_EACH(span, graph->profile->spans) {
		struct lane *lane = &graph->lanes[span->thread->index];

		lane->first = lane->first ?: span;
		lane->end = span + 1;
		lane->kernel |= span->wait->stack->clues.marks & MARK_KERNEL_THREAD;
	}
}

static bool hides_waits(const struct lane *lane, const struct profile_thread *thread)
{
	uint64_t written = 0;

	for (const struct profile_span *span = lane->first; span < lane->end; span++)
		written += !span_is_running(span);
	return written < thread->exact.waits;
}

static void link_families(struct wait_graph *graph)
{
	ARRAY_FOR_EACH(entry, graph->profile->threads) {
		const struct profile_thread *thread = *entry;
		struct process_node *node = node_of(graph, thread->process);
		struct lane *lane = &graph->lanes[thread->index];

		lane->last_beat = last_beat(lane);
		lane->hides_waits = hides_waits(lane, thread);
		lane->elder_in_process = TAKE_LEAVING(node->youngest_thread, thread);
		if (thread->parent && thread->parent->process == thread->process)
			lane->elder_sibling = TAKE_LEAVING(
				graph->lanes[thread->parent->index].youngest_child, thread);
	}
	ARRAY_FOR_EACH(entry, graph->profile->processes) {
		const struct profile_process *process = *entry;
		struct process_node *node = node_of(graph, process);
		struct process_node *parent =
			process->parent ? node_of(graph, process->parent) : NULL;

		node->of_root = process == wait_graph_root(graph, process->source) ||
				(parent && parent->of_root);
		if (parent)
			node->elder_sibling = TAKE_LEAVING(parent->youngest_child, process);
	}
}

struct error *wait_graph_build(const struct profile *profile, const struct profile_process *root,
			       struct wait_graph *out)
{
	*out = (struct wait_graph){
		.profile = profile,
		.root = root,
		.lanes = calloc(profile->threads.count + 1, sizeof(*out->lanes)),
		.processes = calloc(profile->processes.count + 1, sizeof(*out->processes)),
		.has_inferred = calloc(profile->spans.count / 8 + 1, 1),
	};
	if (!out->lanes || !out->processes || !out->has_inferred)
		return error_no_memory();
	lay_lanes(out);
	link_families(out);
	TRY(lock_index_build(profile, &out->locks));
	TRY(turns_find(out));
	TRY(endings_add(out));
	return time_limits_add(out);
}

void wait_graph_release(struct wait_graph *graph)
{
	free(graph->lanes);
	free(graph->processes);
	free(graph->has_inferred);
	lock_index_release(&graph->locks);
	table_release(&graph->inferred);
	*graph = (struct wait_graph){ 0 };
}
