#include "analysis/exits.h"

#include <signal.h>

/* A process that catches a signal may block this many times before it ends. */
#define MAX_LAST_WAITS 16
/* The threads that an exit takes along are gone within this much running time. */
#define TEARDOWN_NS 20000000
#define KILL_LAG_NS 1000000

static bool is_signal_from_task(const struct profile_span *span)
{
	const struct profile_stack *stack = span->detail->waker_stack;

	for (size_t i = stack ? stack->user_depth : 0; stack && i < stack->depth; i++)
		if (strstr(stack->frames[i]->name, "sys_kill") ||
		    strstr(stack->frames[i]->name, "sys_pidfd_send_signal"))
			return true;
	return false;
}

/* Where the recording does not say: a signal that ended one of the last waits of a thread. */
static void find_kill_by_stacks(const struct wait_graph *graph,
				const struct profile_process *process)
{
	struct process_node *node = node_of(graph, process);

	for (const struct profile_thread *thread = node->youngest_thread; thread;
	     thread = lane_of(graph, thread)->elder_in_process) {
		const struct lane *lane = lane_of(graph, thread);
		const struct profile_span *span = lane_sleep_before(lane, lane->end);

		for (int i = 0; span && i < MAX_LAST_WAITS; i++) {
			if (is_signal_from_task(span) &&
			    span_blocked_ns(span) > process->end_ns - span->end_ns &&
			    (!node->killed || span->woken_ns < node->killed_ns)) {
				node->killed = true;
				node->killed_ns = span->woken_ns;
				node->killer = span->waker;
			}
			span = lane_sleep_before(lane, span);
		}
	}
}

/* A process may catch the signal and end by itself. It was killed if that came soon after. */
static void note_kill(const struct wait_graph *graph, const struct profile_kill *kill)
{
	const struct profile_process *process = kill->target ? kill->target->process : NULL;
	struct process_node *node = process ? node_of(graph, process) : NULL;

	if (!node || node->killed || kill->signal == SIGALRM || kill->at_ns < process->begin_ns ||
	    kill->at_ns > process->end_ns || (kill->sender && kill->sender->process == process))
		return;
	if (process->exit.signal == kill->signal ||
	    process->end_ns - kill->at_ns < kill->at_ns - process->begin_ns) {
		node->killed = true;
		node->killed_ns = kill->at_ns;
		node->killer = kill->sender;
	}
}

/* The kernel tells of a signal only after it has woken the victim. */
static void date_kill_by_wakes(const struct wait_graph *graph, struct process_node *node)
{
	uint64_t told_ns = node->killed_ns;

	for (const struct profile_thread *thread = node->youngest_thread; thread;
	     thread = lane_of(graph, thread)->elder_in_process) {
		const struct lane *lane = lane_of(graph, thread);
		const struct profile_span *span =
			lane_wait_at(lane, told_ns - MIN(told_ns, KILL_LAG_NS));

		if (span && span_is_blocked(span) && !span_timed_out(span) &&
		    (span->detail->flags & (WAIT_SIGNALED | WAIT_KILLED) ||
		     span->waker == node->killer))
			node->killed_ns = MIN(node->killed_ns, span->woken_ns);
	}
}

static void find_kill(const struct wait_graph *graph, const struct profile_process *process)
{
	struct process_node *node = node_of(graph, process);

	if (!node->killed && process->exit.killed_ns) {
		node->killed = true;
		node->killed_ns = process->exit.killed_ns;
		node->killer = process->exit.killer;
	} else if (!node->killed && process->exited && !process->exit.known) {
		find_kill_by_stacks(graph, process);
	}
	if (node->killer && node->killer->process == process) { /* as abort() does */
		node->killed = false;
		node->ender = TAKE(node->killer);
	}
	if (node->killed)
		date_kill_by_wakes(graph, node);
}

static bool went_on_after(const struct lane *lane, const struct profile_thread *thread,
			  uint64_t at_ns)
{
	const struct profile_span *last = lane_sleep_before(lane, lane->end);
	uint64_t resumed_ns = lane->first ? MAX(lane->end[-1].end_ns, at_ns) : at_ns;

	return (last && last->wait->state == WAIT_SLEEP && last->woken_ns > at_ns) ||
	       thread->end_ns > resumed_ns + TEARDOWN_NS;
}

/* The main thread, unless that left the others to go on: then the last of them. */
static const struct profile_thread *find_ender(const struct wait_graph *graph,
					       const struct profile_process *process)
{
	const struct profile_thread *ender = process->first_thread, *last = ender;
	bool left_early = false;

	for (const struct profile_thread *thread = node_of(graph, process)->youngest_thread; thread;
	     thread = lane_of(graph, thread)->elder_in_process) {
		if (thread->ending == ENDING_PROCESS && thread->exited)
			return thread;
		/* One that an exec replaced never exits. */
		if (!thread->exited)
			continue;
		left_early |= ender->ending == ENDING_ALONE ||
			      went_on_after(lane_of(graph, thread), thread, ender->end_ns);
		last = thread->end_ns > last->end_ns || !last->exited ? thread : last;
	}
	return left_early || !ender->exited ? last : ender;
}

void exits_find(struct wait_graph *graph)
{
	const struct profile *profile = graph->profile;

	ARRAY_FOR_EACH(source, profile->sources)
		ARRAY_FOR_EACH(kill, (*source)->kills)
			note_kill(graph, kill);
	ARRAY_FOR_EACH(process, profile->processes) {
		node_of(graph, *process)->ender = find_ender(graph, *process);
		find_kill(graph, *process);
	}
}
