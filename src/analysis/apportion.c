#include "analysis/apportion.h"

/* A thread's habits are read from this many spans on each side of a moment. */
#define NEIGHBOURS 12
/* With no sample for this many times one's weight, the thread was doing something else. */
#define SILENCE 32
/* Most waits for a lock are at least this part of a wait that its holders make. */
#define SHORTEST_SHARE 8

struct neighbourhood {
	const struct profile_span *first, *end;
	uint64_t running_ns;
};

uint64_t span_runnable_weight(const struct profile_span *span)
{
	if (span->wait->state == WAIT_PREEMPTED)
		return span->weight_ns;
	return span->end_ns == span->woken_ns
		       ? 0
		       : share_of(span->weight_ns, span->end_ns - span->woken_ns,
				  span->end_ns - span->begin_ns);
}

/* A number below `range`. Each use has its own irrational stride, so that none follows another. */
static uint64_t spread(const struct drawer *drawer, size_t use, uint64_t range)
{
	static const uint64_t strides[MAX_DRAW_DEPTH + 1] = {
		0x9e3779b97f4a7c15, 0x6a09e667f3bcc909, 0xbb67ae8584caa73b,
		0xa54ff53a5f1d36f1, 0x510e527fade682d1, 0x9b05688c2b3e6c1f,
		0x1f83d9abfb41bd6b, 0x5be0cd19137e2179, 0xcbbb9d5dc1059ed9,
	};

	return (uint64_t)((unsigned __int128)(drawer->count * strides[use]) * range >> 64);
}

static uint64_t gap_before(const struct profile_span *span)
{
	return span->begin_ns - MIN(span->begin_ns, span[-1].end_ns);
}

static bool is_near(uint64_t gap_ns, const struct profile_span *span)
{
	return gap_ns / SILENCE <= span->weight_ns;
}

static struct neighbourhood look_around(const struct lane *lane, uint64_t at_ns)
{
	const struct profile_span *next = lane_after(lane, at_ns);
	struct neighbourhood near = { next, next, 0 };
	uint64_t from_ns = at_ns, to_ns = at_ns, waited_ns = 0;

	for (; near.first > lane->first && next - near.first < NEIGHBOURS; near.first--) {
		const struct profile_span *span = near.first - 1;

		if (!is_near(near.first == next ? at_ns - span->end_ns : gap_before(near.first),
			     span))
			break;
		from_ns = MIN(from_ns, span->begin_ns);
	}
	for (; near.end < lane->end && near.end - next < NEIGHBOURS; near.end++) {
		if (!is_near(near.end->begin_ns - MIN(near.end->begin_ns, to_ns), near.end))
			break;
		to_ns = near.end->end_ns;
	}
	for (const struct profile_span *span = near.first; span < near.end; span++) {
		bool outermost = span == near.first || span + 1 == near.end;

		/* Half of what the outermost samples stand for lies outside. */
		if (!span_is_running(span))
			waited_ns += span_is_sampled(span) && outermost
					     ? (span->weight_ns + span->end_ns - span->begin_ns) / 2
					     : span->weight_ns;
	}
	near.running_ns = to_ns - from_ns - MIN(to_ns - from_ns, waited_ns);
	return near;
}

static bool is_waiting(const struct draw *draw, const struct profile_thread *thread)
{
	for (size_t i = 0; i < draw->via_count; i++)
		if (draw->via[i]->thread == thread)
			return true;
	return false;
}

/* A thread that is waited for is not itself waiting for the waiter. */
static uint64_t possible_blocked_weight(const struct draw *draw, const struct profile_span *span)
{
	const struct profile_span *last = draw->via[draw->via_count - 1];

	if (!span->waker && span_is_lock_wait(last) &&
	    span_blocked_ns(last) < span_blocked_ns(span) / SHORTEST_SHARE)
		return 0;
	if (span->waker && (is_waiting(draw, span->waker) || draw->via_count == MAX_DRAW_DEPTH))
		return 0;
	return span->weight_ns - span_runnable_weight(span);
}

/* Gives a moment in one of the thread's sampled waits, or NULL for running. */
static const struct profile_span *pick_habit(const struct wait_graph *graph,
					     const struct lane *lane, const struct drawer *drawer,
					     const struct draw *draw, uint64_t at_ns,
					     bool *runnable)
{
	struct neighbourhood near = look_around(lane, at_ns);
	uint64_t weights[2 * 2 * NEIGHBOURS], total = near.running_ns;
	bool for_lock = lock_index_has(&graph->locks, draw->via[draw->via_count - 1]);
	size_t count = 0;

	for (const struct profile_span *span = near.first; span < near.end; span++, count += 2) {
		bool sampled = span_is_sampled(span) && !span_is_running(span) &&
			       !(for_lock && lock_rules_out(&graph->locks, span));

		weights[count] = sampled ? possible_blocked_weight(draw, span) : 0;
		weights[count + 1] = sampled ? span_runnable_weight(span) : 0;
		total += weights[count] + weights[count + 1];
	}

	uint64_t point = spread(drawer, draw->via_count, total);
	for (size_t i = 0; i < count; point -= weights[i++]) {
		if (point < weights[i]) {
			*runnable = i % 2;
			return near.first + i / 2;
		}
	}
	return NULL;
}

/* The thread that ended a wait for a lock did not hold it through a wait of its own like this. */
static bool is_beside_lock(const struct wait_graph *graph, const struct draw *draw,
			   const struct profile_span *span)
{
	const struct profile_span *lock = draw->via[draw->via_count - 1];

	if (!lock_index_has(&graph->locks, lock) || spans_share_lock(lock, span))
		return false;

	const struct profile_span *handover =
		lock_handover_before(&graph->locks, lock, span->end_ns);
	return lock_rules_out(&graph->locks, span) ||
	       (handover && handover->woken_ns > span->begin_ns && handover->waker != span->thread);
}

void apportion_draw(const struct wait_graph *graph, struct drawer *drawer,
		    const struct profile_span *span, struct draw *out)
{
	const char *test = NULL;

	drawer->count++;
	out->via_count = 0;
	for (uint64_t at_ns = span->woken_ns - spread(drawer, 0, span_blocked_ns(span));;) {
		struct edge edge = wait_graph_edge(graph, span, MIN(at_ns, span->woken_ns));

		if (!edge.kind && out->via_count)
			edge = wait_graph_edge(graph, span_after_ticks(graph, span),
					       MIN(at_ns, span->woken_ns));
		test = span->wait->test ?: test;
		out->span = span;
		out->what = activity_blocked(span);
		if (!edge.kind || (edge.kind == EDGE_AWAITED && edge.at_ns < at_ns) ||
		    out->via_count == MAX_DRAW_DEPTH || is_waiting(out, edge.to))
			break;
		out->via[out->via_count++] = span;

		const struct profile_thread *thread = edge.to;
		while (thread->begin_ns > at_ns && thread->parent &&
		       !is_waiting(out, thread->parent))
			thread = thread->parent;

		const struct lane *lane = lane_of(graph, thread);
		bool runnable;
		span = lane_wait_at(lane, at_ns);
		if (span && !span_is_sampled(span) && !is_beside_lock(graph, out, span))
			runnable = at_ns > span->woken_ns;
		else
			span = pick_habit(graph, lane, drawer, out, at_ns, &runnable);
		if (span && !runnable)
			continue;
		out->span = span;
		out->what = span ? activity_runnable(graph, span) : activity_running(thread, at_ns);
		test = (span ? out->what.test : lane_test_before(lane, lane_after(lane, at_ns)))
			       ?: test;
		break;
	}
	out->what.test = test;
}
