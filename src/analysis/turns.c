#include "analysis/turns.h"

#include "analysis/apportion.h"

/* Threads that take turns have this many of them on their way at once, on average. */
#define FEWEST_ON_TURN 0.7
#define MOST_ON_TURN 1.35
/* However busy the machine is. */
#define FEWEST_AT_WORK 0.1
#define LEAST_TURNS 3
#define MAX_RIVALS 256

/* The threads of one process that alternate. */
struct rivals {
	size_t threads, turns;
	uint64_t first_ns, last_ns;
	double work_ns, most_work_ns;
	double queued_ns; /* for a CPU, which a thread does both in its turn and out of it */
	double by_rivals_ns, by_others_ns; /* their waits, by who ended them */
};

/* Between work and futex waits, with a fair share of each. */
static bool alternates(const struct lane *lane, const struct profile_thread *thread,
		       struct rivals *rivals)
{
	double life_ns = (double)(thread->end_ns - thread->begin_ns), work_ns = life_ns,
	       waited_ns = 0, queued_ns = 0;

	for (const struct profile_span *span = lane->first; span < lane->end; span++) {
		if (span_is_running(span))
			continue;

		double runnable_ns = (double)span_runnable_weight(span);
		queued_ns += runnable_ns;
		waited_ns += span_is_futex_wait(span) ? (double)span->weight_ns : 0;
		if (span->wait->reason == REASON_FUTEX || span_looks_idle(span) ||
		    span_awaits_exit(span))
			work_ns -= (double)span->weight_ns;
		else
			work_ns -= runnable_ns;
	}
	if (waited_ns <= life_ns / 10 || work_ns < (life_ns - queued_ns) / 50)
		return false;
	rivals->first_ns =
		rivals->threads++ ? MIN(rivals->first_ns, thread->begin_ns) : thread->begin_ns;
	rivals->last_ns = MAX(rivals->last_ns, thread->end_ns);
	rivals->work_ns += work_ns;
	rivals->queued_ns += queued_ns;
	rivals->most_work_ns = MAX(rivals->most_work_ns, work_ns);
	return true;
}

static void note_wake(const struct wait_graph *graph, const struct profile_span *span,
		      struct rivals *rivals)
{
	if (!lane_of(graph, span->thread)->takes_turns || !span_is_futex_wait(span) ||
	    !span->waker || span_ended_by_exit(span))
		return;
	if (lane_of(graph, span->waker)->takes_turns) {
		rivals->by_rivals_ns += (double)span->weight_ns;
		rivals->turns++;
	} else {
		rivals->by_others_ns += (double)span->weight_ns;
	}
}

static bool share_a_lock(const struct rivals *rivals)
{
	double elapsed_ns = (double)(rivals->last_ns - rivals->first_ns);

	return rivals->threads > 1 && rivals->turns >= LEAST_TURNS &&
	       rivals->work_ns + rivals->queued_ns > FEWEST_ON_TURN * elapsed_ns &&
	       rivals->work_ns < MOST_ON_TURN * elapsed_ns &&
	       rivals->work_ns > FEWEST_AT_WORK * elapsed_ns &&
	       rivals->by_others_ns < rivals->by_rivals_ns / 10 &&
	       rivals->most_work_ns < rivals->work_ns * (0.25 + 1 / (double)rivals->threads);
}

struct error *turns_find(struct wait_graph *graph)
{
	const struct profile *profile = graph->profile;
	AUTO_FREE struct rivals *rivals = calloc(profile->processes.count + 1, sizeof(*rivals));

	if (!rivals)
		return error_no_memory();
	ARRAY_FOR_EACH(thread, profile->threads) {
		struct lane *lane = &graph->lanes[(*thread)->index];

		lane->takes_turns = alternates(lane, *thread, &rivals[(*thread)->process->index]);
	}
	ARRAY_FOR_EACH(span, profile->spans)
		note_wake(graph, span, &rivals[span->thread->process->index]);
	ARRAY_FOR_EACH(thread, profile->threads)
		graph->lanes[(*thread)->index].takes_turns &=
			share_a_lock(&rivals[(*thread)->process->index]);
	return NULL;
}

const struct profile_thread *turns_holder(const struct wait_graph *graph,
					  const struct profile_span *span)
{
	const struct profile_thread *rival = node_of(graph, span->thread->process)->youngest_thread;
	uint64_t middle_ns = span->begin_ns + span_blocked_ns(span) / 2;

	for (int i = 0; rival && i < MAX_RIVALS;
	     i++, rival = lane_of(graph, rival)->elder_in_process) {
		const struct lane *lane = lane_of(graph, rival);

		if (!lane->takes_turns || rival == span->thread ||
		    !thread_is_alive(rival, middle_ns) || rival->end_ns < span->woken_ns)
			continue;

		const struct profile_span *wait = lane_wait_at(lane, middle_ns);
		if (!wait || wait->wait->reason != REASON_FUTEX)
			return rival;
	}
	return NULL;
}
