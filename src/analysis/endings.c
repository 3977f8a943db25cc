#include "analysis/endings.h"

#include "analysis/awaited.h"
#include "analysis/exits.h"

/* A killer may block this many times between its alarm and the kill, to print a message. */
#define MAX_ERRANDS 16
/* So many sleeps in a row at one place are a loop that looks for something. */
#define POLLS 3
/* For a thread to end, once it has handed in its result. */
#define LEAVING_NS 2000000
/* Some tick that is shorter than this runs out near any thread's end. */
#define SHORTEST_TICK_NS (10ULL * LEAVING_NS)

/* Waits in a row at one place, each of which timed out. */
struct vigil {
	const struct profile_span *first, *last;
	size_t count;
};

static struct vigil vigil_ending_in(const struct lane *lane, const struct profile_span *last)
{
	struct vigil vigil = { last, last, 1 };
	const struct profile_span *before = last;

	while ((before = lane_sleep_before(lane, before))) {
		if (span_timed_out(before) && spans_share_place(before, last)) {
			vigil.first = before;
			vigil.count++;
		} else if (!span_is_lock_wait(before) ||
			   span_blocked_ns(before) > span_blocked_ns(last) / 4) {
			break; /* a short wait for a lock, such as an interpreter's, is no break */
		}
	}
	return vigil;
}

/* What the thread mostly did before that moment, if that was to wait for a timer. */
static struct vigil vigil_before(const struct wait_graph *graph,
				 const struct profile_thread *thread, uint64_t at_ns)
{
	const struct lane *lane = lane_of(graph, thread);
	const struct profile_span *span = lane_last_sleep(lane, at_ns);

	for (int i = 0; span && i < MAX_ERRANDS; i++) {
		if (span_timed_out(span)) {
			const struct profile_span *next = lane_sleep_after(lane, span);
			struct vigil vigil = vigil_ending_in(lane, span);

			/* That was only a tick: it went back to waiting, until somebody woke it. */
			if (next && next->end_ns <= at_ns && next->waker &&
			    spans_share_place(next, span) && !span_is_lock_wait(next))
				break;
			if (span->woken_ns - vigil.first->begin_ns > at_ns - span->end_ns)
				return vigil;
			span = vigil.first;
		}
		span = lane_sleep_before(lane, span);
	}
	return (struct vigil){ 0 };
}

static struct error *lead_vigil_to(struct wait_graph *graph, struct vigil vigil,
				   const struct profile_thread *thread)
{
	for (const struct profile_span *span = vigil.first; span <= vigil.last; span++)
		if (spans_share_place(span, vigil.last) && span->woken_ns > thread->begin_ns)
			TRY(wait_graph_infer(
				graph, span,
				(struct edge){ EDGE_AWAITED, thread, .at_ns = span->woken_ns }));
	return NULL;
}

static bool has_failed(const struct profile_process *process)
{
	return process && process->exit.known && (process->exit.status || process->exit.signal);
}

/*
 * A kill after a wait for a timer is a deadline, or clears a helper away after the work is done.
 * The more that the victim looks stuck, the less else it takes to call it a deadline.
 */
static bool is_deadline(const struct wait_graph *graph, struct vigil vigil, struct suspect victim)
{
	const struct profile_thread *killer = vigil.last->thread;
	bool patient = vigil.last->wait->reason != REASON_SLEEP || vigil.count >= POLLS;
	bool failed =
		has_failed(killer->process) || has_failed(wait_graph_root(graph, killer->source));

	if (!victim.thread || victim.culprit == killer)
		return false;
	if (span_awaits_exit(vigil.last) || victim.suspicion >= SUSPECT_LOCKED)
		return true;
	/* A deadline counts from the start. What has run far longer is a server, and meant to wait.
	 */
	if (victim.thread->process != killer->process &&
	    vigil.last->woken_ns - vigil.first->begin_ns <
		    time_between(vigil.last->woken_ns, victim.thread->process->begin_ns) / 2)
		return failed && victim.suspicion >= SUSPECT_STUCK;
	if (patient)
		return failed || victim.suspicion >= SUSPECT_ASLEEP;
	return failed && victim.suspicion >= SUSPECT_RELAY;
}

/* How long the killer had waited for a timer, as in `(sleep 60; kill $job) &`. */
static uint64_t time_on_timer(const struct wait_graph *graph, const struct profile_thread *killer,
			      uint64_t at_ns)
{
	const struct lane *lane = lane_of(graph, killer);
	const struct profile_span *span = lane_last_sleep(lane, at_ns);
	struct vigil vigil = vigil_before(graph, killer, at_ns);

	for (int i = 0; span && !vigil.count && i < MAX_ERRANDS;
	     i++, span = lane_sleep_before(lane, span)) {
		struct edge edge = wait_graph_edge(graph, span, span->woken_ns);

		if (edge.kind == EDGE_EXIT && span_blocked_ns(span) > at_ns - span->end_ns)
			vigil = vigil_before(graph, edge.to, edge.at_ns);
	}
	return vigil.count ? vigil.last->woken_ns - vigil.first->begin_ns : 0;
}

/* A shell naps by waiting for a child that only sleeps. */
static bool is_nap_of_child(const struct wait_graph *graph, const struct profile_span *span)
{
	struct edge edge = wait_graph_edge(graph, span, span->woken_ns);
	struct vigil nap = { 0 };

	if (span->wait->reason == REASON_CHILD && edge.kind == EDGE_EXIT)
		nap = vigil_before(graph, edge.to, edge.at_ns);
	return nap.count == 1 && nap.last->wait->reason == REASON_SLEEP &&
	       span_blocked_ns(nap.last) > span_blocked_ns(span) / 2;
}

/* Such naps before that moment, with only short commands between them. */
static struct vigil shell_vigil_before(const struct wait_graph *graph,
				       const struct profile_thread *shell, uint64_t at_ns)
{
	const struct lane *lane = lane_of(graph, shell);
	const struct profile_span *span = lane_after(lane, at_ns);
	struct vigil vigil = { 0 };

	for (int errands = 0; errands < MAX_ERRANDS && (span = lane_sleep_before(lane, span));
	     errands++) {
		if (!is_nap_of_child(graph, span))
			continue;
		if (at_ns - MIN(at_ns, span->end_ns) > span_blocked_ns(span))
			break;
		vigil = (struct vigil){ span, vigil.last ?: span, vigil.count + 1 };
		at_ns = span->begin_ns;
		errands = 0;
	}
	return vigil;
}

/* The wait in which its parent, who is not its killer, already was when it was killed; or NULL. */
static const struct profile_span *wait_for_end(const struct wait_graph *graph,
					       const struct profile_process *process)
{
	const struct process_node *node = node_of(graph, process);
	const struct profile_thread *parent = process->first_thread->parent;
	const struct profile_span *span =
		parent && parent != node->killer
			? lane_wait_at(lane_of(graph, parent), node->killed_ns)
			: NULL;

	if (!span || !span_is_blocked(span) || span_timed_out(span))
		return NULL;
	return span_awaits_exit(span) || (span->waker && span->waker->process == process) ? span
											  : NULL;
}

/* Its killer is a bystander; or only watched the clock, while somebody waited for its end. */
static bool has_hung(const struct wait_graph *graph, const struct profile_process *process,
		     struct suspect victim)
{
	const struct process_node *node = node_of(graph, process);
	const struct profile_process *root = wait_graph_root(graph, process->source);

	if (!node->killer || (node->of_root && !node_of(graph, node->killer->process)->of_root))
		return true;
	if (process->parent && node_of(graph, process->parent)->hung &&
	    node_of(graph, process->parent)->killer == node->killer)
		return true;
	if (time_on_timer(graph, node->killer, node->killed_ns) <
	    (node->killed_ns - MIN(process->begin_ns, node->killed_ns)) / 2)
		return false;
	return process == root || (wait_for_end(graph, process) &&
				   (has_failed(root) || victim.suspicion >= SUSPECT_STUCK));
}

/*
 * A test has timers of its own, and a futex is for a thread. The kill that follows either is a
 * fixture's clearing up, unless something shows that the process was being waited for.
 */
static bool may_be_about(const struct wait_graph *graph, struct vigil vigil,
			 const struct profile_process *process)
{
	const struct profile_span *span = vigil.last;

	return (!span->wait->test && span->wait->reason != REASON_FUTEX) ||
	       span_awaits_exit(span) || wait_for_end(graph, process) ||
	       span_is_in_script_call(span, "Popen") || span_is_in_script_call(span, "Process");
}

static struct error *judge_kill(struct wait_graph *graph, const struct profile_process *process)
{
	struct process_node *node = node_of(graph, process);
	const struct profile_thread *killer = node->killer;
	struct suspect victim;

	TRY(awaited_in_process(graph, process, node->killed_ns, &victim));
	if (process->exit.signal || !process->exit.known)
		node->ender = victim.thread ?: node->ender;
	node->hung = has_hung(graph, process, victim);
	if (!killer)
		return NULL;

	/* A watchdog's own end may be what wakes the victim's parent. */
	const struct profile_span *reaping = node->hung ? wait_for_end(graph, process) : NULL;
	if (reaping && reaping->waker && reaping->waker->process == killer->process &&
	    span_ended_by_exit(reaping) && victim.thread)
		TRY(wait_graph_infer(
			graph, reaping,
			(struct edge){ EDGE_AWAITED, victim.thread, .at_ns = reaping->woken_ns }));

	struct vigil vigil = vigil_before(graph, killer, node->killed_ns);
	if (vigil.count) {
		node->timed_out = (victim.suspicion == SUSPECT_IN_TEST ||
				   may_be_about(graph, vigil, process)) &&
				  is_deadline(graph, vigil, victim);
	} else if (victim.suspicion >= SUSPECT_ASLEEP && victim.culprit != killer &&
		   has_failed(killer->process)) {
		vigil = shell_vigil_before(graph, killer, node->killed_ns);
		node->timed_out = vigil.count >= POLLS;
	}
	if (!vigil.count || !node->timed_out)
		return NULL;

	const struct edge *known = wait_graph_inferred(graph, vigil.last);
	/* Of a whole group that is killed, the killer waited for the eldest. */
	if (known && known->kind == EDGE_AWAITED &&
	    profile_process_is_below(process, known->to->process)) {
		node->hung = true;
		return NULL;
	}
	if (known && known->kind == EDGE_AWAITED) {
		struct suspect rival;

		TRY(awaited_in_process(graph, known->to->process, vigil.last->woken_ns, &rival));
		if (known->to->process != process && rival.suspicion >= victim.suspicion)
			return NULL;
	}
	return lead_vigil_to(graph, vigil, victim.thread);
}

static bool is_parked(const struct wait_graph *graph, const struct profile_thread *thread,
		      uint64_t at_ns)
{
	const struct profile_span *span = lane_wait_at(lane_of(graph, thread), at_ns);

	return span && span->wait->reason == REASON_FUTEX && span_looks_idle(span) &&
	       !span->wait->test;
}

/* A thread that waits for a timer and then makes the process fail, while another is stuck. */
static struct error *find_watchdog(struct wait_graph *graph, const struct profile_process *process)
{
	struct process_node *node = node_of(graph, process);
	const struct profile_thread *ender = node->ender;
	struct vigil vigil = vigil_before(graph, ender, ender->end_ns);
	struct suspect victim;

	/* An event loop's timers, and a test's own, are the program's work. */
	if (!vigil.count || vigil.last->wait->reason == REASON_POLL || vigil.last->wait->test)
		return NULL;
	node->killed_ns = vigil.last->woken_ns;
	if (ender == process->first_thread) {
		TRY(awaited_sibling(graph, ender, node->killed_ns, &victim));
		node->killed = vigil.last->wait->reason == REASON_FUTEX &&
			       victim.suspicion >= SUSPECT_ASLEEP && victim.culprit != ender &&
			       thread_was_taken_along(graph, victim.thread);
	} else {
		TRY(awaited_in_process(graph, process, node->killed_ns, &victim));
		node->killed = is_deadline(graph, vigil, victim) &&
			       !is_parked(graph, victim.culprit, node->killed_ns);
	}
	node->hung = node->killed;
	node->killer = node->killed ? ender : NULL;
	return node->killed ? lead_vigil_to(graph, vigil, victim.thread) : NULL;
}

/* A loop whose naps grow begins again with short ones, for the next child. */
static const struct profile_span *next_poll(const struct lane *lane, const struct profile_span *nap)
{
	const struct profile_span *next = lane_sleep_after(lane, nap);

	return next && spans_share_place(next, nap) &&
			       span_blocked_ns(next) > span_blocked_ns(nap) / 2 &&
			       next->begin_ns - MIN(next->begin_ns, nap->end_ns) <
				       span_blocked_ns(nap)
		       ? next
		       : NULL;
}

/* The nap with which a loop ended right after that moment, or NULL. A child takes time to go. */
static const struct profile_span *last_poll(const struct lane *lane, uint64_t at_ns)
{
	const struct profile_span *nap = lane_wait_at(lane, at_ns), *next;

	if (!nap || nap->wait->state != WAIT_SLEEP)
		nap = lane_last_sleep(lane, at_ns);
	if (!nap || nap->wait->reason != REASON_SLEEP || !span_timed_out(nap))
		return NULL;
	for (int more = 0; (next = next_poll(lane, nap)); nap = next)
		if (++more == POLLS)
			return NULL;
	return nap->end_ns >= at_ns ? nap : NULL;
}

/* A parent that sleeps and looks again until the child has gone, as Python's wait(timeout) does. */
static struct error *find_poll_for_exit(struct wait_graph *graph,
					const struct profile_process *child)
{
	const struct profile_thread *parent = child->first_thread->parent;
	const struct lane *lane = parent ? lane_of(graph, parent) : NULL;
	const struct profile_span *last = lane ? last_poll(lane, child->end_ns) : NULL;

	if (!last)
		return NULL;

	struct vigil vigil = vigil_ending_in(lane, last);
	while (vigil.count > 1 && vigil.first->begin_ns < child->begin_ns) {
		vigil.count -= spans_share_place(vigil.first, last);
		vigil.first++;
	}
	if (vigil.count < POLLS || wait_graph_inferred(graph, last))
		return NULL;

	struct edge exit = { EDGE_EXIT, node_of(graph, child)->ender,
			     .at_ns = MIN(child->end_ns, last->woken_ns) };
	TRY(lead_vigil_to(graph, vigil, exit.to));
	return wait_graph_infer(graph, last, exit);
}

/* It was done before its parent could run again, so that one did not tell it to stop. */
static bool finished_with_tick(const struct wait_graph *graph, const struct profile_thread *thread,
			       const struct profile_span *tick)
{
	const struct lane *lane = lane_of(graph, thread);
	const struct profile_span *last = lane_sleep_before(lane, lane->end);

	if (thread->begin_ns > tick->begin_ns + span_blocked_ns(tick) / 2 ||
	    thread->end_ns < tick->woken_ns || thread->end_ns > tick->end_ns + LEAVING_NS)
		return false;
	return thread->end_ns <= tick->end_ns || (last && last->woken_ns <= tick->end_ns &&
						  last->woken_ns + LEAVING_NS >= tick->woken_ns);
}

/* One timer alone is no tick, unless threads have woken it there before. */
static bool is_for_results(const struct lane *lane, struct vigil vigil)
{
	const struct profile_span *span = vigil.first;

	for (int i = 0; i < MAX_ERRANDS && (span = lane_sleep_before(lane, span)); i++)
		if (span->waker && spans_share_place(span, vigil.last))
			return true;
	return vigil.count > 1;
}

/* A result that comes just as a tick runs out wakes nobody: the waiter is already awake. */
static struct error *find_tick_at_exit(struct wait_graph *graph,
				       const struct profile_thread *worker)
{
	const struct lane *lane = lane_of(graph, worker->parent);
	const struct profile_span *tick = lane_wait_at(lane, worker->end_ns);

	if (!tick || !span_is_blocked(tick) || tick->woken_ns > worker->end_ns)
		tick = lane_last_sleep(lane, worker->end_ns);
	if (!tick || tick->wait->reason != REASON_FUTEX || !span_timed_out(tick) ||
	    span_is_lock_wait(tick) || span_is_parked_by_runtime(tick) ||
	    span_blocked_ns(tick) < SHORTEST_TICK_NS || wait_graph_inferred(graph, tick) ||
	    !finished_with_tick(graph, worker, tick))
		return NULL;

	const struct profile_span *next = lane_sleep_after(lane, tick);
	struct vigil vigil = vigil_ending_in(lane, tick);

	/* Ticks that go on, and that nobody ever ends, set a pace of their own. */
	if (next && (next->waker == worker ||
		     (spans_share_place(next, tick) && !span_after_ticks(graph, next)->waker)))
		return NULL;
	if (!is_for_results(lane, vigil))
		return NULL;
	TRY(lead_vigil_to(graph, vigil, worker));
	return wait_graph_infer(
		graph, tick, (struct edge){ EDGE_EXIT, worker, tick->woken_ns, .guessed = true });
}

/* The waits that timed out at the same place just before were for the same. */
static struct error *infer_with_vigil(struct wait_graph *graph, const struct profile_span *span)
{
	TRY(awaited_infer(graph, span));

	struct edge edge = *wait_graph_inferred(graph, span);
	struct vigil vigil = vigil_ending_in(lane_of(graph, span->thread), span);

	for (span = vigil.first; edge.kind && span < vigil.last; span++) {
		edge.at_ns = span->woken_ns;
		if (spans_share_place(span, vigil.last) && span_timed_out(span) &&
		    span->woken_ns > edge.to->begin_ns && !wait_graph_inferred(graph, span))
			TRY(wait_graph_infer(graph, span, edge));
	}
	return NULL;
}

static struct error *add_ending(struct wait_graph *graph, const struct profile_process *process)
{
	struct process_node *node = node_of(graph, process);
	struct suspect suspect;

	if (node->killed)
		return judge_kill(graph, process);
	if (!process->exited) {
		TRY(awaited_in_process(graph, process, process->end_ns, &suspect));
		node->ender = suspect.thread ?: node->ender;
		return NULL;
	}
	if (has_failed(process) && node->youngest_thread != process->first_thread)
		TRY(find_watchdog(graph, process));
	return find_poll_for_exit(graph, process);
}

struct error *endings_add(struct wait_graph *graph)
{
	const struct profile *profile = graph->profile;

	exits_find(graph);
	ARRAY_FOR_EACH(process, profile->processes)
		TRY(add_ending(graph, *process));
	ARRAY_FOR_EACH(entry, profile->threads) {
		const struct profile_thread *thread = *entry;

		if (thread->exited && thread->ending == ENDING_ALONE && thread->parent &&
		    thread->parent->process == thread->process)
			TRY(find_tick_at_exit(graph, thread));
	}
	ARRAY_FOR_EACH(span, profile->spans) {
		/* An alarm that ends a long wait for a child is a test's time-out. */
		bool gave_up = span_timed_out(span) && span_awaits_exit(span) &&
			       span_blocked_ns(span) > span->thread->source->duration_ns / 100;
		bool taken_along = span->detail->flags & WAIT_KILLED &&
				   !node_of(graph, span->thread->process)->killed;

		if (span_is_blocked(span) && !taken_along &&
		    (gave_up || span_was_broken_off(graph, span)))
			TRY(infer_with_vigil(graph, span));
	}
	return NULL;
}
