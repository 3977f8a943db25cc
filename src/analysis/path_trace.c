/*
 * Follows the graph back in time from what ended the process: through a thread's running time,
 * along the edge of each wait that it meets, and at a thread's birth into its parent. A bounded
 * edge gives the path back to its waiter where the wait began. Time only falls.
 */
#include "analysis/path_trace.h"

#include "analysis/apportion.h"
#include "analysis/path_tally.h"

/* Edges can form a circle in a damaged recording. */
#define MAX_MOVES_IN_NO_TIME 4096
/* A sampled wait is divided into draws no longer than the wall time over this. */
#define DRAWS_IN_WALL_TIME 4096
#define MAX_DRAWS_A_SAMPLE 64

/* An edge that was followed. All but the wait itself also tell of those before it. */
struct link {
	size_t bound;	   /* the depth of the bounded one that began last, or 0 */
	uint64_t since_ns; /* when that one did */
	const char *test;
	bool guessed;
};

struct visit {
	const struct profile_span *ahead; /* the thread's spans before this one are still to come */
	size_t depth;			  /* of its wait among the links, from 1; or 0 */
	/* Weight of a sampled wait that its own gap had no room for. */
	const struct profile_span *owed;
	uint64_t owed_ns;
	uint64_t ran_ns; /* on the path, as the holder of a busy lock */
};

/* What is still to be charged of the blocked or the runnable part of a sampled wait. */
struct debt {
	const struct profile_span *span;
	bool runnable;
	uint64_t ns;
};

struct tracer {
	const struct wait_graph *graph;
	struct critical_path *path;
	struct path_tally tally;
	struct drawer drawer;
	struct visit *visits; /* by thread */
	ARRAY(const struct profile_span *) waits;
	ARRAY(struct link) links; /* one for each of those */
	ARRAY(struct debt) debts; /* of the holders of one lock */
	struct debt last_paid;
	const struct profile_span *indebted; /* a wait for that lock */
	const struct profile_thread *thread;
	uint64_t now;
	unsigned moves_in_no_time;
};

static struct link last_link(const struct tracer *at)
{
	return at->links.count ? at->links.items[at->links.count - 1] : (struct link){ 0 };
}

/* The wait at whose beginning the path must return to its thread, or NULL. */
static const struct profile_span *bound_of(const struct tracer *at)
{
	return last_link(at).bound ? at->waits.items[last_link(at).bound - 1] : NULL;
}

/* The thread's wait among those that led here, or NULL. */
static const struct profile_span *wait_on_the_way(const struct tracer *at,
						  const struct profile_thread *thread)
{
	size_t depth = at->visits[thread->index].depth;

	return depth && depth <= at->waits.count ? at->waits.items[depth - 1] : NULL;
}

/* The wait for a lock that the thread at hand is taken to hold, or NULL. */
static const struct profile_span *lock_at_hand(const struct tracer *at)
{
	const struct profile_span *wait =
		at->waits.count ? at->waits.items[at->waits.count - 1] : NULL;

	return wait && wait->waker && lock_index_has(&at->graph->locks, wait) ? wait : NULL;
}

/* How many of the waits that led here are still to the point in that thread. */
static size_t waits_kept_in(const struct tracer *at, const struct profile_thread *thread)
{
	size_t depth = at->visits[thread->index].depth, count = at->waits.count;

	if (depth || thread->process == at->thread->process)
		return depth ? depth - 1 : count;
	/* The path can come back to a process by another thread, before the wait that it left by.
	 */
	for (size_t i = count; i > 0 && count - i < PATH_MAX_VIA; i--)
		if (at->waits.items[i - 1]->thread->process == thread->process)
			return at->waits.items[i - 1]->begin_ns >= at->now &&
					       i > last_link(at).bound
				       ? i - 1
				       : count;
	return count;
}

static void keep_waits(struct tracer *at, size_t kept)
{
	while (at->waits.count > kept) {
		at->visits[at->waits.items[--at->waits.count]->thread->index].depth = 0;
		at->links.count--;
	}
}

/* Coming back to a thread that waits forgets its wait, and all that followed from it. */
static void move_to(struct tracer *at, const struct profile_thread *thread)
{
	keep_waits(at, waits_kept_in(at, thread));
	at->thread = thread;
	at->moves_in_no_time++;
}

static struct error *add_link(struct tracer *at, const struct profile_span *span, struct link link)
{
	link.test = span->wait->test ?: link.test;
	if (!ARRAY_PUSH(at->waits, span) || !ARRAY_PUSH(at->links, link))
		return error_no_memory();
	at->visits[span->thread->index].depth = at->links.count;
	return NULL;
}

static struct error *follow(struct tracer *at, const struct profile_span *span, struct edge edge)
{
	struct link link = last_link(at);

	if (edge_is_bounded(edge)) {
		uint64_t since_ns = span_waiting_since(at->graph, span);

		if (!link.bound || since_ns > link.since_ns) {
			link.bound = at->links.count + 1;
			link.since_ns = since_ns;
		}
	}
	link.guessed |= edge.guessed;
	/* Nobody waits for a victim's kill, or for a runtime's helper to be given work. */
	if (edge.kind != EDGE_KILL && !(edge.kind == EDGE_WAKE && span_is_parked_by_runtime(span)))
		TRY(add_link(at, span, link));
	move_to(at, edge.to);
	return NULL;
}

static void set_role(struct tracer *at, const struct profile_span *span, enum path_role role)
{
	uint8_t *known = &at->path->roles[span - at->path->profile->spans.items];

	*known = MAX(*known, role);
}

/* Lays the last stretch.ns before now on the activity. draw may be NULL. */
static struct error *charge(struct tracer *at, struct stretch stretch, const struct draw *draw)
{
	struct chain chain = { at->waits.items, draw ? draw->via : NULL, at->waits.count,
			       draw ? draw->via_count : 0, last_link(at).guessed };

	if (!stretch.ns)
		return NULL;
	stretch.end_ns = at->now;
	stretch.what.test = stretch.what.test ?: last_link(at).test;
	at->now -= stretch.ns;
	at->moves_in_no_time = 0;
	/* The last moment of a long wait says nothing of the rest. */
	if (stretch.span && stretch.what.reason == stretch.span->wait->reason &&
	    (stretch.sample_ns ||
	     stretch.ns >= MIN(span_blocked_ns(stretch.span) / 10, at->path->wall_ns / 100)))
		set_role(at, stretch.span, PATH_STEP);
	return path_tally_add(&at->tally, stretch, &chain);
}

static struct error *charge_back_to(struct tracer *at, uint64_t from,
				    const struct profile_span *span, struct activity what)
{
	return charge(at, (struct stretch){ what, span, .ns = at->now - MIN(at->now, from) }, NULL);
}

/* Of time in which the thread seems to run, the part that is really waits that were lost. */
static uint64_t lost_part(const struct tracer *at, uint64_t ns)
{
	const struct profile_thread *thread = at->thread;
	const struct profile *profile = at->path->profile;
	uint64_t life = thread->end_ns - thread->begin_ns;

	if (profile->cut_short && !thread->exited && at->now == thread->end_ns)
		return ns;
	if (!profile->lost.samples || thread->exact.off_cpu_ns <= thread->off_cpu_ns)
		return 0;
	return share_of(ns, thread->exact.off_cpu_ns - thread->off_cpu_ns,
			life - MIN(life, thread->off_cpu_ns));
}

/* And the part that the hypervisor took. */
static uint64_t stolen_part(const struct profile_thread *thread, uint64_t ns)
{
	uint64_t stolen_ns = thread->exact.stolen_ns;

	return stolen_ns > thread->exact.cpu_ns / 50
		       ? share_of(ns, stolen_ns, stolen_ns + thread->exact.cpu_ns)
		       : 0;
}

/* next is the span that follows. Time beside a sampled wait is only what the samples leave over. */
static struct error *charge_running(struct tracer *at, uint64_t from,
				    const struct profile_span *next, uint64_t sample_ns)
{
	const struct profile_thread *thread = at->thread;

	while (at->now > from) {
		struct stretch stretch = { .what = activity_running(thread, at->now - 1) };
		uint64_t since;

		profile_thread_name(thread, at->now - 1, &since);
		since = since < at->now ? MAX(since, from) : from;
		stretch.what.test = lane_test_before(lane_of(at->graph, thread), next);
		stretch.what.reason = REASON_UNEXPLAINED;
		stretch.ns = lost_part(at, at->now - since);
		TRY(charge(at, stretch, NULL));
		stretch.what.reason = REASON_RUN_QUEUE;
		stretch.ns = stolen_part(thread, at->now - since);
		TRY(charge(at, stretch, NULL));
		stretch.what.reason = REASON_CPU;
		stretch.ns = at->now - since;
		stretch.sample_ns = stretch.ns < 4 * sample_ns ? sample_ns : 0;
		TRY(charge(at, stretch, NULL));
	}
	return NULL;
}

/* Divides the last ns among what waits like this one were waiting for. */
static struct error *charge_drawn(struct tracer *at, const struct profile_span *span, uint64_t ns,
				  uint64_t sample_ns)
{
	uint64_t finest = at->path->wall_ns / DRAWS_IN_WALL_TIME + 1;
	struct draw draw;

	for (uint64_t draws = MIN(ns / finest + 1, MAX_DRAWS_A_SAMPLE); ns && draws; draws--) {
		apportion_draw(at->graph, &at->drawer, span, &draw);
		for (size_t i = 0; i < draw.via_count; i++)
			set_role(at, draw.via[i], PATH_THROUGH);

		uint64_t part_ns = draw.via_count ? ns / draws : ns;
		TRY(charge(at, (struct stretch){ draw.what, draw.span, 0, part_ns, sample_ns },
			   &draw));
		ns -= part_ns;
	}
	return NULL;
}

/* Of a sample's weight, the part for the time from begin_ns to end_ns that lies in the gap. */
static struct error *add_debt(struct tracer *at, struct debt debt, uint64_t from, uint64_t begin_ns,
			      uint64_t end_ns)
{
	const struct profile_span *span = debt.span;

	end_ns = MIN(end_ns, at->now);
	debt.ns = share_of(span->weight_ns, end_ns - MIN(end_ns, MAX(begin_ns, from)),
			   MAX(span->end_ns - span->begin_ns, 1));
	return !debt.ns || ARRAY_PUSH(at->debts, debt) ? NULL : error_no_memory();
}

static struct error *add_debts(struct tracer *at, uint64_t from)
{
	const struct lane *lane = lane_of(at->graph, at->thread);

	for (const struct profile_span *span = lane_after(lane, from);
	     span < lane->end && span->begin_ns < at->now; span++) {
		if (span_is_running(span) && span->end_ns <= at->now)
			TRY(path_tally_add_sample(&at->tally, span, last_link(at).test));
		if (span_is_running(span) || lock_rules_out(&at->graph->locks, span))
			continue;
		if (!spans_share_lock(at->indebted, span))
			TRY(add_debt(at, (struct debt){ span, .runnable = false }, from,
				     span->begin_ns, span->woken_ns));
		TRY(add_debt(at, (struct debt){ span, .runnable = true }, from, span->woken_ns,
			     span->end_ns));
	}
	return NULL;
}

static struct error *charge_debt(struct tracer *at, struct debt debt, uint64_t ns)
{
	const struct profile_span *span = debt.span;

	at->last_paid = debt;
	if (!debt.runnable)
		return charge_drawn(at, span, ns, span->weight_ns);
	return charge(at,
		      (struct stretch){ activity_runnable(at->graph, span), span, 0, ns,
					span->weight_ns },
		      NULL);
}

/*
 * The path stays with each holder of a busy lock for far less time than a sample stands for. So
 * the holders' samples are pooled, and fill the gaps of them all. What they leave is running time,
 * but no more than the thread had in its whole life.
 */
static struct error *cross_holders_gap(struct tracer *at, const struct profile_span *lock,
				       uint64_t from)
{
	struct visit *visit = &at->visits[at->thread->index];

	if (!at->indebted || !spans_share_lock(at->indebted, lock)) {
		at->debts.count = 0;
		at->last_paid.span = NULL;
	}
	at->indebted = lock;
	while (visit->ahead > lane_of(at->graph, at->thread)->first &&
	       visit->ahead[-1].begin_ns >= at->now)
		visit->ahead--;
	TRY(add_debts(at, from));
	while (at->debts.count && at->now > from) {
		struct debt *debt = &at->debts.items[at->debts.count - 1];
		uint64_t ns = MIN(debt->ns, at->now - from);

		debt->ns -= ns;
		at->debts.count -= !debt->ns;
		TRY(charge_debt(at, *debt, ns));
	}

	const struct profile_span *last = at->last_paid.span;
	uint64_t ran_ns = MIN(at->now - from, at->thread->exact.cpu_ns - visit->ran_ns);

	visit->ran_ns += ran_ns;
	TRY(charge_running(at, at->now - ran_ns, visit->ahead, last ? last->weight_ns : 0));
	if (last)
		return charge_debt(at, at->last_paid, at->now - from);
	return charge(
		at,
		(struct stretch){ activity_blocked(lock), lock, 0, at->now - from, at->now - from },
		NULL);
}

/*
 * A draw cannot follow a long queue to its head. So for as far back as the queue for its lock is
 * unbroken, and no further than `from`, a sampled wait is laid on one holder after another.
 */
static struct error *cross_queue(struct tracer *at, const struct profile_span *lock, uint64_t from)
{
	const struct profile_thread *waiter = at->thread, *holder;
	const struct profile_span *ahead = at->visits[waiter->index].ahead;
	size_t kept = at->waits.count;
	uint64_t since_ns;

	while (at->now > from &&
	       (holder = lock_holder_at(&at->graph->locks, lock, at->now, &since_ns))) {
		if (at->waits.count == kept)
			TRY(add_link(at, lock, last_link(at)));
		set_role(at, lock, PATH_THROUGH);
		at->thread = holder;
		TRY(cross_holders_gap(at, lock, MAX(since_ns, from)));
	}
	keep_waits(at, kept);
	at->thread = waiter;
	at->visits[waiter->index].ahead = ahead;
	return NULL;
}

static struct error *charge_sample(struct tracer *at, const struct profile_span *span, uint64_t ns)
{
	const struct profile_span *lock = lock_at_hand(at);
	uint64_t runnable = share_of(ns, span_runnable_weight(span), span->weight_ns);
	uint64_t from = at->now - ns;

	if (lock && lock_rules_out(&at->graph->locks, span))
		return charge_drawn(at, lock, ns, span->weight_ns);
	TRY(charge(at,
		   (struct stretch){ activity_runnable(at->graph, span), span, 0, runnable,
				     span->weight_ns },
		   NULL));
	if (span->wait->reason == REASON_FUTEX && lock_index_has(&at->graph->locks, span))
		TRY(cross_queue(at, span, from));
	return charge_drawn(at, span, at->now - from, span->weight_ns);
}

/* What finds no room above the floor is carried on to the thread's next gap, so none is lost. */
static struct error *pay(struct tracer *at, struct visit *visit, uint64_t floor)
{
	uint64_t ns = MIN(visit->owed_ns, at->now - MIN(at->now, floor));

	visit->owed_ns -= ns;
	return ns ? charge_sample(at, visit->owed, ns) : NULL;
}

/* The thread's latest exact wait that began before now and ended after the floor, or NULL. */
static const struct profile_span *find_wait(const struct tracer *at, uint64_t floor)
{
	const struct lane *lane = lane_of(at->graph, at->thread);

	for (const struct profile_span *span = at->visits[at->thread->index].ahead;
	     span > lane->first && span[-1].end_ns > floor; span--)
		if (span_is_exact_wait(span - 1) && span[-1].begin_ns < at->now)
			return span - 1;
	return NULL;
}

static bool is_in_gap(const struct profile_span *span, uint64_t from, uint64_t end)
{
	return span->end_ns > from && span->end_ns <= end && !span_is_exact_wait(span);
}

/* The time back to `from` has no exact wait: it is running time, and waits that were sampled. */
static struct error *cross_gap(struct tracer *at, uint64_t from, const struct profile_span *wait)
{
	const struct lane *lane = lane_of(at->graph, at->thread);
	struct visit *visit = &at->visits[at->thread->index];
	uint64_t end = at->now, sample_ns = 0, needed_ns = 0;

	for (const struct profile_span *span = visit->ahead;
	     span > lane->first && span[-1].end_ns > from; span--)
		if (is_in_gap(span - 1, from, end) && !span_is_running(span - 1))
			needed_ns += MIN(span[-1].weight_ns, end - from);
	TRY(pay(at, visit, from));
	for (; visit->ahead > lane->first && visit->ahead - 1 != wait; visit->ahead--) {
		const struct profile_span *span = visit->ahead - 1;

		if (span->end_ns <= from && !wait)
			break;
		if (!is_in_gap(span, from, end))
			continue;
		if (!span_is_running(span))
			sample_ns = span->weight_ns;
		TRY(charge_running(at, MAX(span->end_ns, from + MIN(needed_ns, end - from)),
				   visit->ahead, sample_ns));
		if (span_is_running(span)) {
			TRY(path_tally_add_sample(&at->tally, span, last_link(at).test));
			continue;
		}
		needed_ns -= MIN(span->weight_ns, end - from);
		visit->owed = span;
		visit->owed_ns = MIN(visit->owed_ns, span->weight_ns) + span->weight_ns;
		TRY(pay(at, visit, from));
	}
	return charge_running(at, from, visit->ahead, sample_ns);
}

/* A hand-over of that lock during a wait of the thread that is taken to hold it, or NULL. */
static const struct profile_span *handover_during(const struct tracer *at,
						  const struct profile_span *lock,
						  const struct profile_span *span)
{
	const struct profile_span *handover =
		lock_handover_before(&at->graph->locks, lock, at->now);

	return handover && handover->woken_ns > span->begin_ns && handover->waker != span->thread &&
			       handover->thread != lock->thread
		       ? handover
		       : NULL;
}

static bool can_move_to(const struct tracer *at, const struct profile_thread *thread)
{
	return thread != at->thread && thread_is_alive(thread, at->now) &&
	       !wait_on_the_way(at, thread) && at->moves_in_no_time < MAX_MOVES_IN_NO_TIME;
}

/* The thread took the lock past its queue. Before that, the last hand-over shows who had it. */
static struct error *find_holder(struct tracer *at, const struct profile_span *lock,
				 const struct profile_span *handover, uint64_t from)
{
	const struct profile_thread *receiver = handover ? handover->thread : NULL;

	if (receiver && can_move_to(at, receiver) &&
	    !lane_wait_at(lane_of(at->graph, receiver), at->now)) {
		move_to(at, receiver);
		return NULL;
	}
	from = MAX(from, handover ? handover->woken_ns : 0);
	TRY(charge_drawn(at, lock, at->now - from, at->now - from));
	if (handover && can_move_to(at, handover->waker))
		move_to(at, handover->waker);
	return NULL;
}

/*
 * Where sampling hides some of the waits of the thread that is taken to hold a lock: the last
 * hand-over of that lock, if that came during the wait for it. Else NULL.
 */
static const struct profile_span *recent_handover(const struct tracer *at)
{
	const struct profile_span *lock = lock_at_hand(at), *handover;
	const struct lane *lane = lane_of(at->graph, at->thread);

	if (!lock || lock->wait->reason != REASON_FUTEX || !lane->hides_waits)
		return NULL;
	handover = lock_handover_before(&at->graph->locks, lock, at->now);
	return handover && handover->woken_ns > lock->begin_ns ? handover : NULL;
}

/* A runtime's helper that ticks by itself explains no more than the program's wait for it. */
static const struct profile_span *wait_behind_tick(const struct tracer *at,
						   const struct profile_span *tick)
{
	if (!span_timed_out(tick) || !span_is_parked_by_runtime(tick))
		return NULL;
	for (size_t i = at->waits.count; i > 0 && at->waits.count - i < PATH_MAX_VIA; i--) {
		const struct profile_span *wait = at->waits.items[i - 1];

		if (wait->thread->process == tick->thread->process &&
		    !span_is_parked_by_runtime(wait))
			return wait->begin_ns > tick->begin_ns &&
					       at->moves_in_no_time < MAX_MOVES_IN_NO_TIME
				       ? wait
				       : NULL;
	}
	return NULL;
}

static struct error *cross_wait(struct tracer *at, const struct profile_span *span, uint64_t floor)
{
	const struct profile_span *lock = lock_at_hand(at);
	uint64_t from = MAX(span->begin_ns, floor);

	if (lock && !spans_share_lock(lock, span)) {
		const struct profile_span *handover = handover_during(at, lock, span);

		if (handover || lock_rules_out(&at->graph->locks, span))
			return find_holder(at, lock, handover, from);
	}
	TRY(charge_back_to(at, MAX(span->woken_ns, floor), span,
			   activity_runnable(at->graph, span)));
	if (at->now <= from)
		return NULL;

	const struct profile_span *bound = bound_of(at);
	struct edge edge = wait_graph_edge(at->graph, span, at->now);
	const struct profile_span *own = edge.kind ? wait_on_the_way(at, edge.to) : NULL;

	/* That thread came here by the cancelling of a wait that was never for this one. */
	if (own && edge.kind == EDGE_AWAITED && span_timed_out(span) &&
	    !wait_graph_edge(at->graph, own, at->now).kind) {
		keep_waits(at, waits_kept_in(at, edge.to));
		own = NULL;
	}

	bool circle = own && edge.kind != EDGE_KILL && own->begin_ns < at->now;

	if (edge.kind && !circle && edge.at_ns > from &&
	    at->moves_in_no_time < MAX_MOVES_IN_NO_TIME) {
		TRY(charge_back_to(at, edge.at_ns, span, activity_blocked(span)));
		/* A wait for one who will in turn wait for this thread is a wait for work. */
		if (edge.kind != EDGE_KILL && (!own || edge.kind == EDGE_LOCK))
			set_role(at, span, PATH_THROUGH);
		return follow(at, span, edge);
	}

	const struct profile_span *waiter = wait_behind_tick(at, span);
	if (waiter) {
		TRY(charge_back_to(at, MAX(span_waiting_since(at->graph, waiter), from), span,
				   activity_blocked(span)));
		move_to(at, waiter->thread);
		return NULL;
	}
	/* A lock's holder most likely had it through all of a wait that mostly kept the waiter. */
	if (!edge.kind && bound && span_is_lock_wait(bound) &&
	    !wait_graph_inferred(at->graph, bound) && from - span->begin_ns < at->now - from)
		from = MAX(span->begin_ns, at->path->begin_ns);
	return charge_back_to(at, from, span, activity_blocked(span));
}

/* Where the thread's own past stops mattering because another's takes over, if it does. */
static const struct profile_thread *predecessor(const struct tracer *at, uint64_t *at_ns)
{
	const struct process_node *node = node_of(at->graph, at->thread->process);

	/* It was running, or the wait that the kill ended would have led to the killer. */
	if (node->killer && !node->hung && at->thread->process->exit.signal &&
	    node->killed_ns > at->thread->begin_ns && at->now > node->killed_ns) {
		*at_ns = node->killed_ns;
		return node->killer;
	}
	*at_ns = at->thread->begin_ns;
	return at->thread->parent;
}

static struct error *step_back(struct tracer *at)
{
	const struct profile_span *bound = bound_of(at);
	uint64_t limit = MAX(at->path->begin_ns, last_link(at).since_ns), since;

	if (bound && at->now <= limit) {
		move_to(at, bound->thread);
		return NULL;
	}

	const struct profile_thread *before = predecessor(at, &since);
	uint64_t floor = MIN(MAX(limit, since), at->now);
	const struct profile_span *wait = find_wait(at, floor);
	const struct profile_span *handover = recent_handover(at);
	uint64_t from = wait ? MIN(wait->end_ns, at->now) : floor;

	if (handover && handover->woken_ns > from) {
		TRY(cross_holders_gap(at, lock_at_hand(at), handover->woken_ns));
		if (can_move_to(at, handover->waker))
			move_to(at, handover->waker);
		return NULL;
	}
	TRY(handover ? cross_holders_gap(at, lock_at_hand(at), from) : cross_gap(at, from, wait));
	if (wait && at->now > floor) {
		const struct profile_thread *thread = at->thread;

		TRY(cross_wait(at, wait, floor));
		if (at->thread != thread || at->now != floor || since != floor)
			return NULL;
	}
	if (at->now <= limit)
		return NULL;
	if (before && at->moves_in_no_time < MAX_MOVES_IN_NO_TIME) {
		/* A wait can be for a thread that somebody else started during it. */
		const struct profile_span *own = wait_on_the_way(at, before);

		move_to(at, before);
		if (own && own->begin_ns < at->now)
			return charge_back_to(at, MAX(own->begin_ns, limit), own,
					      activity_blocked(own));
		return NULL;
	}

	struct activity unknown = activity_running(at->thread, at->now - 1);
	unknown.reason = REASON_UNEXPLAINED;
	return charge_back_to(at, limit, NULL, unknown);
}

static void tracer_release(struct tracer *at)
{
	path_tally_release(&at->tally);
	free(at->visits);
	free(at->waits.items);
	free(at->links.items);
	free(at->debts.items);
}

struct error *path_trace(struct critical_path *path, uint64_t end_ns)
{
	const struct profile *profile = path->profile;
	__attribute__((cleanup(tracer_release))) struct tracer at = {
		.graph = &path->graph,
		.path = path,
		.tally = path_tally_begin(path),
		.visits = calloc(profile->threads.count, sizeof(*at.visits)),
		.thread = node_of(&path->graph, path->root->process)->ender,
		.now = end_ns,
	};

	if (!at.visits || !path->roles)
		return error_no_memory();
	for (size_t i = 0; i < profile->threads.count; i++)
		at.visits[i].ahead = path->graph.lanes[i].end;
	while (at.now > path->from_ns)
		TRY(step_back(&at));
	return path_tally_finish(&at.tally);
}
