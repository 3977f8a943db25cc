#include "analysis/awaited.h"

#define MAX_DEPTH 48
#define MAX_EARLIER_WAITS 64

/* The candidates for one wait, at one moment. */
struct search {
	struct wait_graph *graph;
	uint64_t at_ns;
	unsigned depth;
	struct suspect best;
	size_t rivals; /* that are more than heartbeats and idlers, the best among them */
	const struct profile_thread *waiter; /* may be NULL */
};

static struct error *infer(struct wait_graph *graph, const struct profile_span *span,
			   unsigned depth);

static bool was_recorded(const struct wait_graph *graph, const struct profile_thread *thread)
{
	return lane_of(graph, thread)->first || thread->exact.known || thread->exited;
}

bool span_was_broken_off(const struct wait_graph *graph, const struct profile_span *span)
{
	const struct profile_thread *thread = span->thread;
	const struct process_node *node = node_of(graph, thread->process);

	if (span->detail->flags & WAIT_CLIPPED_END)
		return span->end_ns >= thread->end_ns;
	if (span->detail->flags & WAIT_KILLED)
		return true;
	return node->killed && span->begin_ns <= node->killed_ns &&
	       node->killed_ns <= span->woken_ns && !span_timed_out(span);
}

static bool calls(const struct profile_stack *stack, const char *function)
{
	for (size_t i = 0; i < stack->depth; i++)
		if (!strcmp(stack->frames[i]->name, function))
			return true;
	return false;
}

bool span_is_in_script_call(const struct profile_span *span, const char *word)
{
	const struct profile_stack *stack = span->wait->stack;

	for (size_t i = stack->user_depth; i > 0 && stack->frames[i - 1] != stack->site; i--)
		if (stack->frames[i - 1]->kind == FRAME_SCRIPT &&
		    strstr(stack->frames[i - 1]->name, word))
			return true;
	return false;
}

bool span_looks_like_join(const struct profile_span *span)
{
	return span->wait->reason == REASON_FUTEX &&
	       (span_awaits_exit(span) || span_is_in_script_call(span, ".join") ||
		calls(span->wait->stack, "_shutdown"));
}

static bool is_anonymous_pipe(const struct profile_span *span)
{
	if (span->wait->reason != REASON_PIPE)
		return false;
	if (span->detail->object)
		return span->detail->object->kind == OBJECT_PIPE;
	return !calls(span->wait->stack, "fifo_open");
}

static bool is_outgoing(const struct profile_span *span)
{
	return span->detail->object && span->detail->object->outgoing;
}

static enum suspicion suspicion_of_wait(const struct profile_span *span)
{
	if (span_is_lock_wait(span))
		return SUSPECT_LOCKED;
	if (span_looks_idle(span) || span->wait->reason == REASON_SIGNAL)
		return SUSPECT_IDLE;
	if (span->wait->reason == REASON_SLEEP)
		return SUSPECT_ASLEEP;
	return is_anonymous_pipe(span) ? SUSPECT_RELAY : SUSPECT_STUCK;
}

/* It has been here before, and no longer this time than then. */
static bool is_periodic(const struct lane *lane, const struct profile_span *span, uint64_t at_ns)
{
	const struct profile_span *before = lane_sleep_before(lane, span);

	for (int i = 0; before && i < 4; i++, before = lane_sleep_before(lane, before))
		if (spans_share_place(before, span) &&
		    (at_ns - span->begin_ns) / 2 <= span_blocked_ns(before))
			return true;
	return false;
}

/* A subshell runs what its parent does. */
static bool is_subshell(const struct profile_thread *thread)
{
	return thread->parent && thread->parent->process != thread->process &&
	       thread->comm == profile_thread_name(thread->parent, thread->begin_ns, NULL);
}

/* The wait that it is in; else the one just before, if it runs far less than it waits. */
static const struct profile_span *wait_around(const struct lane *lane, uint64_t at_ns)
{
	const struct profile_span *span = lane_wait_at(lane, at_ns);

	if (span && span_is_blocked(span))
		return span;
	span = lane_last_sleep(lane, at_ns);
	if (!span)
		return NULL;

	uint64_t reach_ns = span_is_sampled(span) ? 4 * span->weight_ns : span->weight_ns / 4;
	return at_ns - span->end_ns < reach_ns ? span : NULL;
}

static struct error *judge(const struct search *search, const struct profile_thread *thread,
			   unsigned depth, struct suspect *out)
{
	const struct lane *lane = lane_of(search->graph, thread);
	const struct profile_span *span = wait_around(lane, search->at_ns);

	*out = (struct suspect){ thread, SUSPECT_STUCK, thread };
	if (!span)
		return NULL;
	out->suspicion = span_looks_like_join(span) ? SUSPECT_STUCK : suspicion_of_wait(span);
	if (span->end_ns < search->at_ns && span_awaits_exit(span))
		out->suspicion = SUSPECT_ASLEEP;
	if (depth < MAX_DEPTH && span->end_ns >= search->at_ns &&
	    out->suspicion != SUSPECT_LOCKED) {
		if (span_was_broken_off(search->graph, span))
			TRY(infer(search->graph, span, depth + 1));

		struct edge edge = wait_graph_edge(search->graph, span, search->at_ns - 1);
		if (edge.kind == EDGE_EXIT || edge.kind == EDGE_AWAITED) {
			TRY(judge(search, edge.to, depth + 1, out));
			out->thread = thread;
		}
	}
	if (out->suspicion <= SUSPECT_ASLEEP &&
	    (span_is_sampled(span) || is_periodic(lane, span, search->at_ns)))
		out->suspicion = is_subshell(thread) ? SUSPECT_HEARTBEAT : SUSPECT_IDLE;
	if (span->wait->test)
		out->suspicion = SUSPECT_IN_TEST;
	return NULL;
}

static bool is_runtimes_helper(const struct search *search, const struct profile_thread *thread)
{
	const struct profile_span *span =
		lane_wait_at(lane_of(search->graph, thread), search->at_ns);

	return span && span_is_parked_by_runtime(span);
}

/* Candidates come youngest first, and a tie goes to the first. */
static struct error *consider(struct search *search, const struct profile_thread *thread)
{
	struct suspect suspect;

	if (!thread || thread == search->best.thread || !thread_is_alive(thread, search->at_ns) ||
	    !was_recorded(search->graph, thread) || lane_of(search->graph, thread)->kernel)
		return NULL;
	TRY(judge(search, thread, search->depth, &suspect));
	/* A helper that waits for the waiter to give it work is not what that one waits for. */
	if (suspect.culprit == search->waiter && is_runtimes_helper(search, thread))
		suspect = (struct suspect){ thread, SUSPECT_IDLE, thread };
	search->rivals += suspect.suspicion > SUSPECT_RELAY;
	if (suspect.suspicion > search->best.suspicion)
		search->best = suspect;
	return NULL;
}

static struct error *consider_threads(struct search *search, const struct profile_process *process,
				      const struct profile_thread *except)
{
	for (const struct profile_thread *thread = node_of(search->graph, process)->youngest_thread;
	     thread; thread = lane_of(search->graph, thread)->elder_in_process)
		if (thread != except)
			TRY(consider(search, thread));
	return NULL;
}

/* A scheduler parks the main thread like any other. Then one that is in the program says more. */
static const struct profile_thread *spokesman(const struct search *search,
					      const struct profile_thread *main_thread)
{
	const struct wait_graph *graph = search->graph;
	const struct profile_span *best = lane_wait_at(lane_of(graph, main_thread), search->at_ns);

	if (!best || !span_is_parked_by_runtime(best))
		return main_thread;
	for (const struct profile_thread *thread =
		     node_of(graph, main_thread->process)->youngest_thread;
	     thread; thread = lane_of(graph, thread)->elder_in_process) {
		const struct profile_span *span =
			lane_wait_at(lane_of(graph, thread), search->at_ns);
		const struct profile_frame *site =
			span && span_is_blocked(span) ? span->wait->stack->site : NULL;

		if (site && !best->wait->test &&
		    (span->wait->test || (site->kind == FRAME_SCRIPT && !site->runtime)))
			best = span;
	}
	return best->thread;
}

static struct error *consider_process(struct search *search, const struct profile_process *process)
{
	const struct profile_thread *main_thread = process->first_thread;

	if (process->begin_ns > search->at_ns || process->end_ns < search->at_ns)
		return NULL;
	if (thread_is_alive(main_thread, search->at_ns) && was_recorded(search->graph, main_thread))
		return consider(search, spokesman(search, main_thread));
	return consider_threads(search, process, NULL);
}

/* dash's `wait` waits for a signal, and bash's has a function of its own. */
static bool is_foreground_wait(const struct profile_span *span)
{
	const struct profile_wait *wait = span->wait;

	return wait->reason == REASON_CHILD && !calls(wait->stack, "wait_builtin") &&
	       (calls(wait->stack, "execute_command_internal") || !strcmp(wait->comm, "sh") ||
		!strcmp(wait->comm, "dash"));
}

/* A shell's foreground command is its youngest, or one that feeds that through a pipe. */
static struct error *consider_children(struct search *search, const struct profile_span *span)
{
	const struct profile_process *child =
		node_of(search->graph, span->thread->process)->youngest_child;
	bool foreground = is_foreground_wait(span);

	for (; child; child = node_of(search->graph, child)->elder_sibling) {
		TRY(consider_process(search, child));
		if (foreground && search->best.thread && search->best.suspicion != SUSPECT_RELAY)
			break;
	}
	return NULL;
}

/* Those that it started are likelier to be joined than others. */
static struct error *consider_joined(struct search *search, const struct profile_thread *joiner)
{
	for (const struct profile_thread *child = lane_of(search->graph, joiner)->youngest_child;
	     child; child = lane_of(search->graph, child)->elder_sibling)
		TRY(consider(search, child));
	return search->best.thread ? NULL : consider_threads(search, joiner->process, joiner);
}

/* Whoever ended the thread's earlier waits at this very place may be expected to end this one. */
static struct error *consider_earlier_wakers(struct search *search, const struct profile_span *span)
{
	const struct lane *lane = lane_of(search->graph, span->thread);
	const struct profile_span *before = lane_sleep_before(lane, span);
	AUTO_TABLE struct table seen = { 0 };
	bool added;

	for (int i = 0; before && i < MAX_EARLIER_WAITS; i++) {
		const struct profile_thread *waker = before->waker;

		if (spans_share_place(before, span) && waker && waker != span->thread) {
			if (!table_intern(&seen, &waker->index, sizeof(waker->index), 1, &added))
				return error_no_memory();
			if (added)
				TRY(consider(search, waker));
		}
		before = lane_sleep_before(lane, before);
	}
	return NULL;
}

/* Gives the least suspicion for which the best candidate is believed. */
static struct error *search_for(struct search *search, const struct profile_span *span,
				enum suspicion *least)
{
	const struct profile_object *object = span->detail->object;
	const struct profile_process *process = span->thread->process;
	enum reason reason = span->wait->reason;

	*least = SUSPECT_HEARTBEAT;
	if (span->detail->awaited && span->detail->awaited->process == process)
		return consider(search, span->detail->awaited);
	if (span->detail->awaited)
		return consider_process(search, span->detail->awaited->process);
	if (object && object->process && object->process != process)
		return consider_process(search, object->process);
	if (span_looks_like_join(span))
		return consider_joined(search, span->thread);
	if (span_awaits_exit(span))
		return consider_children(search, span);
	if (reason == REASON_SLEEP || span->wait->state != WAIT_SLEEP)
		return NULL;
	/* Who had a lock before need not have it now, and a test's own wait is the better answer.
	 */
	*least = span_is_lock_wait(span) ? SUSPECT_IN_TEST : SUSPECT_ASLEEP;
	if (span->wait->test && reason == REASON_FUTEX)
		return NULL;
	TRY(consider_earlier_wakers(search, span));
	if (search->best.suspicion < *least &&
	    (is_anonymous_pipe(span) || (reason == REASON_POLL && !is_outgoing(span))))
		TRY(consider_children(search, span));
	return NULL;
}

static struct error *infer(struct wait_graph *graph, const struct profile_span *span,
			   unsigned depth)
{
	const struct process_node *node = node_of(graph, span->thread->process);
	/* Those that were killed along with it may have gone a moment sooner. */
	uint64_t margin_ns = node->killed ? MIN(span_blocked_ns(span) / 2, 1000000) : 0;
	struct search search = { graph, span->woken_ns - margin_ns, depth, .waiter = span->thread };
	enum suspicion least;

	if (wait_graph_inferred(graph, span))
		return NULL;
	/* Until it is known, a search that comes back here ends here. */
	TRY(wait_graph_infer(graph, span, (struct edge){ .kind = EDGE_NONE }));
	TRY(search_for(&search, span, &least));
	if (search.best.suspicion < least)
		return NULL;
	/* Two that have woken each other: the one that began to wait last is where it stopped. */
	if (least > SUSPECT_HEARTBEAT && search.best.culprit == span->thread)
		return NULL;

	struct edge edge = { EDGE_AWAITED, search.best.thread, .at_ns = span->woken_ns };
	edge.guessed = search.rivals > 1 || least > SUSPECT_HEARTBEAT;
	edge.for_exit = !edge.guessed && span_awaits_exit(span) && !span_timed_out(span);
	return wait_graph_infer(graph, span, edge);
}

struct error *awaited_infer(struct wait_graph *graph, const struct profile_span *span)
{
	return infer(graph, span, 0);
}

struct error *awaited_in_process(struct wait_graph *graph, const struct profile_process *process,
				 uint64_t at_ns, struct suspect *out)
{
	struct search search = { .graph = graph, .at_ns = at_ns };

	TRY(consider_process(&search, process));
	*out = search.best;
	return NULL;
}

struct error *awaited_sibling(struct wait_graph *graph, const struct profile_thread *thread,
			      uint64_t at_ns, struct suspect *out)
{
	struct search search = { .graph = graph, .at_ns = at_ns };

	TRY(consider_threads(&search, thread->process, thread));
	*out = search.best;
	return NULL;
}
