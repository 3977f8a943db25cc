#include "analysis/dependencies.h"

#include "analysis/cpu_use.h"

/* With fewer, a chain beside one long job looks just the same. */
#define SURE_REFILLS 3
/* A thread may block elsewhere this many times between two waits at its usual place. */
#define MAX_ERRANDS 16

/* The birth or the end of a thread or process, as its parent sees it. */
struct milestone {
	const struct profile_thread *parent, *child;
	uint64_t at_ns;
	bool birth;
};

struct finder {
	const struct critical_path *path;
	struct dependencies *out;
	ARRAY(struct milestone) milestones; /* by parent, then time */
	uint8_t *strict; /* by thread: the readings that keep its recorded order */
};

static struct error *add_point(struct finder *finder, const struct profile_thread *thread,
			       uint64_t at_ns, struct op op)
{
	return ARRAY_PUSH(finder->out->points, (struct dependency_point){ thread, at_ns, op })
		       ? NULL
		       : error_no_memory();
}

static struct error *depend(struct finder *finder, const struct profile_thread *waiter,
			    uint64_t at_ns, struct edge on, uint8_t readings)
{
	uint32_t event = (uint32_t)finder->out->event_count++;

	TRY(add_point(finder, on.to, on.at_ns, (struct op){ 0, event, OP_SIGNAL, EVERY_READING }));
	return add_point(finder, waiter, at_ns, (struct op){ 1, event, OP_AWAIT, readings });
}

struct edge dependency_of(const struct critical_path *path, const struct profile_span *span)
{
	struct edge edge = wait_graph_edge(&path->graph, span, span->woken_ns);

	if (!edge.kind || edge.kind == EDGE_AWAITED || span_is_sampled(span) ||
	    !path_owns_thread(path, edge.to))
		return (struct edge){ .kind = EDGE_NONE };

	/* What a victim did until it was cleared away held nobody up. */
	const struct process_node *node = node_of(&path->graph, edge.to->process);
	if (edge.kind == EDGE_EXIT && node->killer && edge.to->process->exit.signal &&
	    edge.at_ns >= node->killed_ns && path_owns_thread(path, node->killer))
		return (struct edge){ EDGE_KILL, node->killer, .at_ns = node->killed_ns };
	return edge;
}

bool is_interim_wait(const struct critical_path *path, const struct profile_span *span,
		     const struct profile_span **last)
{
	const struct lane *lane = lane_of(&path->graph, span->thread);
	bool in_event_loop = span->wait->reason == REASON_POLL;

	/* The timers of a program's main loop are its work. */
	if (!span_timed_out(span) || path_role_of(path, span) == PATH_STEP ||
	    (span->wait->reason != REASON_FUTEX && !in_event_loop) ||
	    (in_event_loop && span->thread == span->thread->process->first_thread &&
	     span->wait->stack->clues.marks & MARK_EVENT_LOOP))
		return false;
	if (!*last || *last <= span || !spans_share_place(*last, span)) {
		int errands = 0;

		*last = span;
		for (const struct profile_span *next = lane_sleep_after(lane, span);
		     next && errands < MAX_ERRANDS && span_timed_out(*last);
		     next = lane_sleep_after(lane, next)) {
			errands = spans_share_place(next, span) ? 0 : errands + 1;
			*last = errands ? *last : next;
		}
	}
	return !span_timed_out(*last) && dependency_of(path, *last).kind;
}

static bool is_process(const struct milestone *milestone)
{
	return milestone->child->process != milestone->parent->process;
}

/* The moment at which a child that ended by itself let its parent go on. */
static struct edge end_of(const struct critical_path *path, const struct profile_thread *child)
{
	const struct process_node *node = node_of(&path->graph, child->process);
	const struct profile_thread *last =
		child->parent->process != child->process ? node->ender : child;

	if (!last->exited || node->killed || !path_owns_thread(path, last) ||
	    last->end_ns >= child->parent->end_ns)
		return (struct edge){ .kind = EDGE_NONE };
	const struct profile_span *join =
		lane_wait_at(lane_of(&path->graph, child->parent), last->end_ns);
	if (thread_was_taken_along(&path->graph, last) ||
	    (join && span_is_blocked(join) &&
	     thread_napped_until_told(&path->graph, last, join->begin_ns)))
		return (struct edge){ .kind = EDGE_NONE };
	return (struct edge){ EDGE_EXIT, last, .at_ns = last->end_ns };
}

static int compare_milestones(const void *left, const void *right)
{
	const struct milestone *a = left, *b = right;

	return COMPARE(a->parent->index, b->parent->index)
		       ?: COMPARE(a->at_ns, b->at_ns) ?: COMPARE(b->birth, a->birth);
}

static struct error *list_milestones(struct finder *finder)
{
	ARRAY_FOR_EACH(entry, finder->path->profile->threads) {
		const struct profile_thread *child = *entry, *parent = child->parent;

		if (!parent || !child->forked || child == finder->path->root ||
		    !path_owns_thread(finder->path, child) ||
		    !path_owns_thread(finder->path, parent))
			continue;

		struct edge end = end_of(finder->path, child);
		if (!ARRAY_PUSH(finder->milestones,
				(struct milestone){ parent, child, child->begin_ns, true }) ||
		    (end.kind &&
		     !ARRAY_PUSH(finder->milestones,
				 (struct milestone){ parent, child, end.at_ns, false })))
			return error_no_memory();
	}
	ARRAY_SORT(finder->milestones, compare_milestones);
	return NULL;
}

static const struct milestone *end_of_family(const struct finder *finder,
					     const struct milestone *first)
{
	const struct milestone *end = first;

	while (end < finder->milestones.items + finder->milestones.count &&
	       end->parent == first->parent)
		end++;
	return end;
}

/* No record tells `make -j2` with one long job from `a & b; c; d; wait`. */
static bool is_known_job_runner(const struct profile_thread *thread)
{
	static const char *const names[] = { "make", "gmake", "ninja", "xargs", "ctest" };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (!strcmp(thread->comm, names[i]))
			return true;
	return false;
}

static struct job_slots count_slots(const struct milestone *first, const struct milestone *end)
{
	struct job_slots found = { 0 };
	const struct profile_thread *youngest = NULL;
	size_t alive = 0;
	uint64_t since_ns = 0, full_ns = 0, full_until_ns = 0;
	bool elder_ended = false;

	for (const struct milestone *at = first; at < end; at++) {
		if (!is_process(at))
			continue;
		if (alive && alive == found.slots) {
			full_ns += at->at_ns - since_ns;
			full_until_ns = at->at_ns;
		}
		since_ns = at->at_ns;
		if (!at->birth) {
			alive -= !!alive;
			elder_ended |= at->child != youngest;
			continue;
		}
		found.jobs++;
		youngest = at->child;
		if (++alive > found.slots) {
			found.slots = alive;
			found.refills = found.turns = found.full_ns = 0;
		} else if (alive == found.slots) {
			found.refills++;
			found.full_ns += full_ns;
			found.turns += elder_ended;
		}
		/* Two jobs that end together leave two slots to fill, a moment apart. */
		if (alive == found.slots || at->at_ns - full_until_ns > full_ns / 4)
			full_ns = 0;
		elder_ended = false;
	}
	found.sure = found.slots > 1 && found.refills >= SURE_REFILLS &&
		     (found.turns >= SURE_REFILLS || is_known_job_runner(first->parent));
	return found;
}

/* A job that began in the last free slot needed any one to end; another, all that had ended. */
static struct error *add_slots(struct finder *finder, const struct milestone *first,
			       const struct milestone *end, size_t slots, uint8_t readings)
{
	uint32_t ends = (uint32_t)finder->out->event_count++;
	const struct milestone *unreaped = first;
	size_t born = 0, alive = 0;

	for (const struct milestone *at = first; at <= end; at++) {
		if (at < end && !is_process(at))
			continue;
		if (at < end && !at->birth) {
			alive -= !!alive;
			TRY(add_point(finder, end_of(finder->path, at->child).to, at->at_ns,
				      (struct op){ 0, ends, OP_SIGNAL, readings }));
			continue;
		}
		if (at < end && (born++, ++alive == slots)) {
			TRY(add_point(finder, at->parent, at->at_ns,
				      (struct op){ born - slots, ends, OP_AWAIT, readings }));
			continue;
		}
		for (; unreaped < at; unreaped++)
			if (!unreaped->birth && is_process(unreaped))
				TRY(depend(finder, first->parent,
					   at < end ? at->at_ns : first->parent->end_ns,
					   end_of(finder->path, unreaped->child), readings));
	}
	return NULL;
}

/* It idled or napped to the last, and found at a wake of its own that it was no longer wanted. */
static bool looks_like_daemon(const struct wait_graph *graph, const struct profile_thread *thread)
{
	const struct lane *lane = lane_of(graph, thread);
	const struct profile_span *last = lane_sleep_before(lane, lane->end);
	uint64_t end_ns = thread->process->end_ns;

	while (last && span_is_lock_wait(last))
		last = lane_sleep_before(lane, last);
	return last && span_timed_out(last) && (span_looks_idle(last) || lane->last_beat) &&
	       end_ns - MIN(end_ns, last->end_ns) < span_blocked_ns(last);
}

/*
 * A child that had already ended when it was asked for woke nobody. It was needed by the end of the
 * next wait for an exit, or else by its parent's end.
 */
static struct error *add_reapings(struct finder *finder, const struct milestone *first,
				  const struct milestone *end)
{
	const struct profile_thread *parent = first->parent;
	const struct lane *lane = lane_of(&finder->path->graph, parent);
	const struct profile_span *span = lane->first;

	for (const struct milestone *at = first; at < end; at++) {
		if (at->birth)
			continue;
		while (span < lane->end && (span->woken_ns < at->at_ns || !span_is_blocked(span) ||
					    !(span_awaits_exit(span) || span_ended_by_exit(span))))
			span++;

		struct edge exit = end_of(finder->path, at->child);
		uint8_t readings = is_process(at) ? finder->strict[parent->index] : EVERY_READING;

		/* Nothing shows that such a thread was joined at all. */
		if (span == lane->end && !is_process(at)) {
			readings = looks_like_daemon(&finder->path->graph, at->child)
					   ? 0
					   : READ_AS_RECORDED | READ_SURE_SLOTS;
			finder->out->has_doubts = true;
		}
		TRY(depend(finder, parent, span < lane->end ? span->woken_ns : parent->end_ns, exit,
			   readings));
	}
	return NULL;
}

static struct error *add_family(struct finder *finder, const struct milestone *first,
				const struct milestone *end)
{
	struct job_slots slots = count_slots(first, end);
	uint8_t loose = slots.sure ? READ_SURE_SLOTS | READ_LOOSELY : 0;

	if (slots.slots > 1 && slots.refills && is_known_job_runner(first->parent))
		loose |= READ_LOOSELY;
	finder->strict[first->parent->index] &= (uint8_t)~loose;
	finder->out->has_doubts |= loose;
	for (const struct milestone *at = first; at < end; at++)
		if (at->birth)
			TRY(depend(finder, at->child, at->at_ns,
				   (struct edge){ .to = at->parent, .at_ns = at->at_ns },
				   EVERY_READING));
	TRY(add_reapings(finder, first, end));
	return loose ? add_slots(finder, first, end, slots.slots, loose) : NULL;
}

static struct error *add_wakes(struct finder *finder)
{
	ARRAY_FOR_EACH(span, finder->path->profile->spans) {
		const struct profile_thread *thread = span->thread;

		if (!span_is_blocked(span) || !path_owns_thread(finder->path, thread))
			continue;

		struct edge edge = dependency_of(finder->path, span);
		if (edge.kind)
			TRY(depend(finder, thread, span->woken_ns, edge,
				   profile_process_is_below(edge.to->process, thread->process)
					   ? finder->strict[thread->index]
					   : EVERY_READING));
	}
	return NULL;
}

/* A thread that took a lock past its queue waited for nobody, and still came after the last holder.
 */
static struct error *add_lock_order(struct finder *finder)
{
	const struct wait_graph *graph = &finder->path->graph;

	for (size_t i = 1; i < graph->locks.handovers.count; i++) {
		const struct profile_span *earlier = graph->locks.handovers.items[i - 1];
		const struct profile_span *later = graph->locks.handovers.items[i];
		const struct profile_thread *holder = later->waker;

		if (!spans_share_lock(earlier, later) || later->begin_ns > earlier->woken_ns ||
		    span_is_sampled(earlier) || span_is_sampled(later) ||
		    holder == earlier->thread || holder == earlier->waker ||
		    !path_owns_thread(finder->path, holder) ||
		    !path_owns_thread(finder->path, earlier->waker))
			continue;

		const struct profile_span *wait =
			lane_wait_at(lane_of(graph, holder), earlier->woken_ns);
		uint64_t at_ns = MAX(wait ? wait->end_ns : earlier->woken_ns, holder->begin_ns);
		if (at_ns < later->woken_ns)
			TRY(depend(finder, holder, at_ns,
				   (struct edge){ EDGE_LOCK, earlier->waker,
						  .at_ns = earlier->woken_ns },
				   EVERY_READING));
	}
	return NULL;
}

/* At one moment, a thread first awaits and then signals. */
static int compare_points(const void *left, const void *right)
{
	const struct dependency_point *a = left, *b = right;

	return COMPARE(a->thread->index, b->thread->index)
		       ?: COMPARE(a->at_ns, b->at_ns) ?: COMPARE(b->op.kind, a->op.kind);
}

static void finder_release(struct finder *finder)
{
	free(finder->milestones.items);
	free(finder->strict);
}

struct error *dependencies_find(const struct critical_path *path, struct dependencies *out)
{
	size_t threads = path->profile->threads.count;
	__attribute__((cleanup(finder_release))) struct finder finder = {
		.path = path, .out = out, .strict = malloc(threads)
	};

	*out = (struct dependencies){ 0 };
	if (!finder.strict)
		return error_no_memory();
	memset(finder.strict, EVERY_READING, threads);
	TRY(list_milestones(&finder));
	for (size_t i = 0; i < finder.milestones.count;) {
		const struct milestone *first = &finder.milestones.items[i];
		const struct milestone *end = end_of_family(&finder, first);

		TRY(add_family(&finder, first, end));
		i += (size_t)(end - first);
	}
	TRY(add_wakes(&finder));
	TRY(add_lock_order(&finder));
	ARRAY_SORT(out->points, compare_points);
	return NULL;
}

struct error *job_slots_find(const struct critical_path *path, const struct profile_thread **runner,
			     struct job_slots *out)
{
	__attribute__((cleanup(finder_release))) struct finder finder = { .path = path };

	*out = (struct job_slots){ 0 };
	TRY(list_milestones(&finder));
	for (size_t i = 0; i < finder.milestones.count;) {
		const struct milestone *first = &finder.milestones.items[i];
		const struct milestone *end = end_of_family(&finder, first);
		struct job_slots slots = count_slots(first, end);

		if ((slots.sure || is_known_job_runner(first->parent)) && slots.jobs > out->jobs) {
			*out = slots;
			*runner = first->parent;
		}
		i += (size_t)(end - first);
	}
	return NULL;
}
