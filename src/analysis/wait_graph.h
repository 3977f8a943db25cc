/*
 * The wait graph: each thread's waits in the order of time, with running time between them, and
 * for each wait an edge to the thread that it waited for. Once built, it never changes.
 */
#pragma once

#include "analysis/locks.h"

enum edge_kind {
	EDGE_NONE, /* a timer, a device, the kernel or an unrecorded task ended it */
	/* Who waits for a result needs all the work behind it, back to the waker's birth. */
	EDGE_WAKE,
	EDGE_EXIT,
	EDGE_KILL,
	/* These explain only the time of the wait itself. */
	EDGE_LOCK,    /* what a holder did before it took the lock held nobody up */
	EDGE_REQUEST, /* to a server, a bystander, or a thread with a rhythm of its own */
	EDGE_AWAITED, /* no wake shows it: the wait hung, timed out, or polled for an exit */
};

struct edge {
	enum edge_kind kind;
	const struct profile_thread *to;
	uint64_t at_ns; /* the moment of that thread's life that ended the wait */
	bool for_exit;	/* of EDGE_AWAITED: it surely needed all of that thread's work */
	bool guessed;	/* it is only the likeliest */
};

static inline bool edge_is_bounded(struct edge edge)
{
	return edge.kind >= EDGE_LOCK && !edge.for_exit;
}

struct lane {
	const struct profile_span *first, *end; /* by their ends; with samples of running time */
	const struct profile_thread *youngest_child, *elder_sibling; /* threads of one process */
	const struct profile_thread *elder_in_process;
	const struct profile_span *last_beat; /* of the naps that it ended with, or NULL */
	bool kernel;
	bool hides_waits; /* the recorder counted more than it wrote */
	bool takes_turns; /* see turns.h */
};

struct process_node {
	const struct profile_thread *youngest_thread;
	const struct profile_process *youngest_child, *elder_sibling;
	const struct profile_thread *ender; /* the thread that its end waited for; may be NULL */
	bool of_root;			    /* the root, or below it */
	bool killed;			    /* from outside, or by a watchdog thread of its own */
	bool timed_out;			    /* by one that had been waiting for it to end */
	bool hung; /* nothing that its killer did before explains anything */
	uint64_t killed_ns;
	const struct profile_thread *killer; /* may be NULL */
};

struct wait_graph {
	const struct profile *profile;
	const struct profile_process *root; /* NULL: the command of each source */
	struct lane *lanes;		    /* by thread */
	struct process_node *processes;
	struct lock_index locks;
	struct table inferred; /* from a span's address to the struct edge that no wake shows */
	uint8_t *has_inferred; /* a bit for each span */
};

/*
 * Needs a profile with every span and no filter. root is the process that questions will be about.
 * Release the graph after a failure too.
 */
struct error *wait_graph_build(const struct profile *profile, const struct profile_process *root,
			       struct wait_graph *out);
void wait_graph_release(struct wait_graph *graph);
#define AUTO_WAIT_GRAPH __attribute__((cleanup(wait_graph_release)))

static inline const struct profile_process *wait_graph_root(const struct wait_graph *graph,
							    const struct profile_source *source)
{
	return graph->root ?: source->command_process;
}

/* Whom the wait was waiting for at that moment, which is no later than its wake. */
struct edge wait_graph_edge(const struct wait_graph *graph, const struct profile_span *span,
			    uint64_t at_ns);
/* For those who build it. */
struct error *wait_graph_infer(struct wait_graph *graph, const struct profile_span *span,
			       struct edge edge);
const struct edge *wait_graph_inferred(const struct wait_graph *graph,
				       const struct profile_span *span);

/* The first of the thread's spans that ends after that moment, or the lane's end. */
const struct profile_span *lane_after(const struct lane *lane, uint64_t at_ns);
/* The wait that the thread was in just before that moment, or NULL. */
const struct profile_span *lane_wait_at(const struct lane *lane, uint64_t at_ns);
/*
 * The nearest span before this one, which may be the lane's end, in which it slept. Page faults and
 * the like are passed over: they come anywhere, and say nothing of a thread's habits.
 */
const struct profile_span *lane_sleep_before(const struct lane *lane,
					     const struct profile_span *span);
/* The last such sleep that was over by that moment, or NULL. */
const struct profile_span *lane_last_sleep(const struct lane *lane, uint64_t at_ns);

const struct profile_span *lane_sleep_after(const struct lane *lane,
					    const struct profile_span *span);
/* The test in which a thread ran just before `next`, one of its spans or its lane's end; or NULL.
 */
const char *lane_test_before(const struct lane *lane, const struct profile_span *next);

static inline const struct lane *lane_of(const struct wait_graph *graph,
					 const struct profile_thread *thread)
{
	return &graph->lanes[thread->index];
}

static inline struct process_node *node_of(const struct wait_graph *graph,
					   const struct profile_process *process)
{
	return &graph->processes[process->index];
}

static inline bool spans_share_place(const struct profile_span *a, const struct profile_span *b)
{
	return a->wait->reason == b->wait->reason && a->wait->stack->site == b->wait->stack->site;
}

static inline bool span_is_running(const struct profile_span *span)
{
	return span->wait->reason == REASON_CPU;
}

static inline bool span_is_sampled(const struct profile_span *span)
{
	return span->detail->flags & WAIT_SAMPLED;
}

static inline bool span_is_exact_wait(const struct profile_span *span)
{
	return !span_is_running(span) && !span_is_sampled(span);
}

static inline bool span_is_blocked(const struct profile_span *span)
{
	return !span_is_running(span) && span->wait->state != WAIT_PREEMPTED;
}

/* Most preemptions are recorded without a user stack, and say nothing of where the thread was. */
static inline bool span_hides_place(const struct profile_span *span)
{
	const struct profile_wait *wait = span->wait;

	return wait->state == WAIT_PREEMPTED && !wait->stack->user_depth && !wait->test;
}

static inline uint64_t span_blocked_ns(const struct profile_span *span)
{
	return span->woken_ns - span->begin_ns;
}

/* Nobody woke it: its time ran out. */
static inline bool span_timed_out(const struct profile_span *span)
{
	enum waker_kind kind = span->detail->waker_kind;

	return kind == WAKER_TIMER ||
	       (kind == WAKER_INTERRUPT && span->wait->reason == REASON_SLEEP);
}

/*
 * When its thread began to wait for what ended this wait. A thread that shows progress, or checks
 * its health, waits with a time limit and waits again each time that runs out.
 */
uint64_t span_waiting_since(const struct wait_graph *graph, const struct profile_span *span);

/* The wait with which such a series ended, if a thread ended it; else the span itself. */
const struct profile_span *span_after_ticks(const struct wait_graph *graph,
					    const struct profile_span *span);

/* Its stack is that of a thread with nothing to do. The graph never goes by wait->idle. */
bool span_looks_idle(const struct profile_span *span);
/* In a language's runtime alone, with none of the program on its stack. */
bool span_is_parked_by_runtime(const struct profile_span *span);
bool span_is_lock_wait(const struct profile_span *span);
/* For a child's end, or another thread's. */
bool span_awaits_exit(const struct profile_span *span);
bool span_ended_by_exit(const struct profile_span *span);

/* On a futex, and not for a thread's end. */
static inline bool span_is_futex_wait(const struct profile_span *span)
{
	return span->wait->reason == REASON_FUTEX && span_is_blocked(span) &&
	       !span_awaits_exit(span);
}

/*
 * Whether the thread only napped, at a pace of its own, until somebody who then waited for its end
 * told it to stop. since_ns is when that one began to wait.
 */
bool thread_napped_until_told(const struct wait_graph *graph, const struct profile_thread *thread,
			      uint64_t since_ns);

/* It did not end by itself: another thread ended their process. */
bool thread_was_taken_along(const struct wait_graph *graph, const struct profile_thread *thread);

static inline bool thread_is_alive(const struct profile_thread *thread, uint64_t at_ns)
{
	return thread->begin_ns <= at_ns && at_ns <= thread->end_ns;
}

static inline uint64_t time_between(uint64_t a_ns, uint64_t b_ns)
{
	return MAX(a_ns, b_ns) - MIN(a_ns, b_ns);
}

/* part / whole of ns, and never more than ns. */
static inline uint64_t share_of(uint64_t ns, uint64_t part, uint64_t whole)
{
	double share = (double)ns * (double)part / (double)(whole ?: 1);

	return part >= whole || share >= (double)ns ? ns : (uint64_t)share;
}
