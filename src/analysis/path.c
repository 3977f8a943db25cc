/*
 * Walks back in time from the process's end. While the thread at hand ran, that is the path. Where
 * it was blocked and a recorded thread woke it, the path goes on in the waker; at a thread's birth,
 * in its parent. hops.h has the cases in which it returns to a waiter. Time only falls.
 */
#include "analysis/path.h"

#include "analysis/held_up.h"
#include "analysis/hops.h"
#include "analysis/path_root.h"

/* Wakers can form a circle in a damaged recording. */
#define MAX_HOPS_IN_NO_TIME 32

struct lane {
	size_t first, next; /* the thread's spans that are still ahead: [first, next) */
	bool insider;	    /* the root process, or one that it started */
	bool kernel;
};

struct walk {
	const struct profile *profile;
	struct critical_path *path;
	struct lane *lanes; /* by thread */
	const struct profile_thread *thread;
	uint64_t now;
	struct hops hops;
	unsigned hops_in_no_time;
	ARRAY(const struct profile_span *) sampled; /* short waits since the last exact one */
	const struct profile_span *later;	    /* the wait that was handled last */
};

static struct lane *lane_of(const struct walk *walk, const struct profile_thread *thread)
{
	return &walk->lanes[thread->index];
}

static struct path_step *step_for(struct walk *walk, enum reason reason, const char *comm,
				  const struct profile_stack *stack)
{
	const struct profile_thread *thread = walk->thread;
	const uint64_t key[] = { thread->index, (uintptr_t)comm, reason, (uintptr_t)stack };
	struct path_step *step =
		table_intern(&walk->path->steps, key, sizeof(key), sizeof(*step), NULL);

	if (step) {
		step->thread = thread;
		step->comm = comm;
		step->reason = reason;
		step->stack = stack;
	}
	return step;
}

/* Lays the last ns on the thread at hand, and steps back by them. span may be NULL. */
static struct error *charge_as(struct walk *walk, const char *comm, enum reason reason,
			       const struct profile_span *span, uint64_t ns)
{
	bool blocked = span && span->wait->state != WAIT_PREEMPTED && reason != REASON_RUN_QUEUE;

	if (!ns)
		return NULL;

	struct path_step *step = step_for(walk, reason, comm, blocked ? span->wait->stack : NULL);
	if (!step)
		return error_no_memory();
	walk->now -= ns;
	walk->hops_in_no_time = 0;
	step->ns += ns;
	step->count++;
	if (ns >= step->longest_ns) {
		step->longest_ns = ns;
		step->longest_at_ns = walk->now - walk->path->begin_ns;
		step->waker_comm = blocked ? span->waker_comm : NULL;
	}
	return NULL;
}

static struct error *charge(struct walk *walk, enum reason reason, const struct profile_span *span,
			    uint64_t ns)
{
	return charge_as(walk,
			 span ? span->wait->comm
			      : profile_thread_name(walk->thread, walk->now - 1, NULL),
			 reason, span, ns);
}

static enum reason runnable_reason(const struct profile_span *span)
{
	return span->wait->state == WAIT_PREEMPTED ? span->wait->reason : REASON_RUN_QUEUE;
}

/* Whether the wait is the waker's doing. What the kernel does for a thread is the thread's own. */
static bool leads_to_waker(const struct walk *walk, const struct profile_span *span)
{
	const struct profile_wait *wait = span->wait;

	if (!span->waker || span->waker == span->thread || lane_of(walk, span->waker)->kernel)
		return false;
	if (wait->state != WAIT_SLEEP)
		return wait->reason == REASON_CHILD || wait->reason == REASON_KERNEL_LOCK;
	/* A signal broke into a sleep, which then went on. */
	return wait->reason != REASON_SLEEP || !walk->later ||
	       walk->later->thread != span->thread || walk->later->wait->reason != REASON_SLEEP;
}

static uint64_t share_of(uint64_t ns, uint64_t part, uint64_t whole)
{
	return part >= whole ? ns : MIN(ns, (uint64_t)((double)ns * (double)part / (double)whole));
}

/* Of time in which the thread seems to run, the part that is really waits that were lost. */
static uint64_t lost_part(const struct walk *walk, uint64_t ns)
{
	const struct profile_thread *thread = walk->thread;
	const struct profile *profile = walk->profile;
	uint64_t life = thread->end_ns - thread->begin_ns;

	if (profile->cut_short && !thread->exited && walk->now == thread->end_ns)
		return ns;
	if (!profile->lost.samples || thread->exact.off_cpu_ns <= thread->off_cpu_ns)
		return 0;
	return share_of(ns, thread->exact.off_cpu_ns - thread->off_cpu_ns,
			life - MIN(life, thread->off_cpu_ns));
}

/* Shares out what is left of a gap among the names that the thread had during it. */
static struct error *charge_running(struct walk *walk, uint64_t from, uint64_t end)
{
	while (walk->now > from) {
		uint64_t since;
		const char *comm = profile_thread_name(walk->thread, end - 1, &since);

		since = since < end ? MAX(since, from) : from;
		TRY(charge_as(walk, comm, REASON_CPU, NULL,
			      share_of(walk->now - from, end - since, end - from)));
		end = since;
	}
	return NULL;
}

/* The time back to `from` has no exact wait: it is running time and short waits. */
static struct error *charge_gap(struct walk *walk, uint64_t from)
{
	uint64_t end = walk->now, gap = end - from, weight = 0;

	ARRAY_FOR_EACH(span, walk->sampled)
		weight += (*span)->weight_ns;
	TRY(charge(walk, REASON_UNEXPLAINED, NULL, lost_part(walk, gap - MIN(gap, weight))));
	ARRAY_FOR_EACH(entry, walk->sampled) {
		const struct profile_span *span = *entry;
		uint64_t ns = MIN(share_of(span->weight_ns, gap, weight), walk->now - from);
		uint64_t runnable = span->end_ns == span->woken_ns
					    ? 0
					    : share_of(ns, span->end_ns - span->woken_ns,
						       span->end_ns - span->begin_ns);

		TRY(charge(walk, runnable_reason(span), span, runnable));
		/* It stands for many waits, and the recording lacks what led to the others. */
		TRY(charge(walk,
			   leads_to_waker(walk, span) ? REASON_UNEXPLAINED : span->wait->reason,
			   span, ns - runnable));
	}
	walk->sampled.count = 0;
	return charge_running(walk, from, end);
}

/* Moves back to the thread's latest exact wait after `floor`, noting the samples on the way. */
static struct error *find_wait(struct walk *walk, uint64_t floor, const struct profile_span **out)
{
	struct lane *lane = lane_of(walk, walk->thread);

	for (*out = NULL; lane->next > lane->first; lane->next--) {
		const struct profile_span *span = &walk->profile->spans.items[lane->next - 1];
		bool running = span->wait->reason == REASON_CPU;

		if (span->end_ns <= floor)
			break;
		if (!running && !(span->flags & WAIT_SAMPLED)) {
			if (span->begin_ns >= walk->now)
				continue;
			*out = span; /* stays ahead: the path may return to its earlier part */
			break;
		}
		if (span->end_ns > walk->now)
			continue;
		if (running) {
			struct path_step *step =
				step_for(walk, REASON_CPU, span->wait->comm, span->wait->stack);

			if (!step)
				return error_no_memory();
			step->sampled_ns += span->weight_ns;
		} else if (!ARRAY_PUSH(walk->sampled, span)) {
			return error_no_memory();
		}
	}
	return NULL;
}

/* For a wait that the recording's end left open: the child that it is most likely for. */
static const struct profile_thread *youngest_live_child(const struct walk *walk,
							const struct profile_span *span)
{
	const struct profile_wait *wait = span->wait;
	bool join = wait->stack->clues.marks & MARK_JOIN;

	if (!(span->flags & WAIT_CLIPPED_END) || span->end_ns < span->thread->end_ns ||
	    !(join || wait->reason == REASON_CHILD || wait->reason == REASON_SIGNAL))
		return NULL;
	for (size_t i = walk->profile->threads.count; i > span->thread->index + 1; i--) {
		const struct profile_thread *child = walk->profile->threads.items[i - 1];

		if (!child->exited && child->parent && child->parent->pid == span->thread->pid &&
		    join == (child->pid == span->thread->pid))
			return child;
	}
	return NULL;
}

/* Lays a wait that leads no further on its own thread. */
static struct error *charge_wait(struct walk *walk, const struct profile_span *span, uint64_t floor)
{
	const struct profile_span *waiter = hops_bound_of_pastime(&walk->hops, span);
	const struct profile_span *bound = hops_bound(&walk->hops);
	uint64_t from = MAX(waiter ? waiter->begin_ns : span->begin_ns, floor);

	/* A lock's holder most likely had it through all of a wait that mostly kept the waiter. */
	if (!waiter && bound && span_is_lock_wait(bound) &&
	    from - span->begin_ns < walk->now - from)
		from = MAX(span->begin_ns, walk->path->begin_ns);
	TRY(charge(walk, span->wait->reason, span, walk->now - MIN(walk->now, from)));
	if (waiter)
		walk->thread = hops_return(&walk->hops, waiter);
	return NULL;
}

static struct error *cross_wait(struct walk *walk, const struct profile_span *span, uint64_t floor)
{
	TRY(charge(walk, runnable_reason(span), span,
		   walk->now - MIN(walk->now, MAX(span->woken_ns, floor))));

	const struct profile_thread *next =
		leads_to_waker(walk, span) ? span->waker : youngest_live_child(walk, span);
	walk->later = span;
	if (walk->now <= MAX(floor, span->begin_ns))
		return NULL;
	if (!next || ++walk->hops_in_no_time > MAX_HOPS_IN_NO_TIME)
		return charge_wait(walk, span, floor);
	walk->thread = next;
	return hops_push(&walk->hops, span,
			 lane_of(walk, span->thread)->insider && !lane_of(walk, next)->insider);
}

static struct error *step_back(struct walk *walk)
{
	const struct profile_thread *thread = walk->thread;
	const struct profile_span *bound = hops_bound(&walk->hops), *span;
	uint64_t limit = MAX(walk->path->begin_ns, bound ? bound->begin_ns : 0);

	if (bound && walk->now <= limit) {
		walk->thread = hops_return(&walk->hops, bound);
		return NULL;
	}

	uint64_t floor = MIN(MAX(limit, thread->begin_ns), walk->now);
	TRY(find_wait(walk, floor, &span));
	TRY(charge_gap(walk, span ? MIN(span->end_ns, walk->now) : floor));
	if (span && walk->now > floor)
		return cross_wait(walk, span, floor);
	if (walk->now > limit && thread->parent) {
		walk->thread = thread->parent;
		return NULL;
	}
	return charge(walk, REASON_UNEXPLAINED, NULL, walk->now - limit);
}

static void lay_lanes(struct walk *walk)
{
	const struct profile *profile = walk->profile;

	ARRAY_FOR_EACH(entry, profile->threads) {
		const struct profile_thread *thread = *entry;

		lane_of(walk, thread)->insider =
			thread->pid == walk->path->root->pid ||
			(thread->parent && lane_of(walk, thread->parent)->insider);
	}
	for (size_t i = 0; i < profile->spans.count; i++) {
		const struct profile_span *span = &profile->spans.items[i];
		struct lane *lane = lane_of(walk, span->thread);

		if (!lane->next)
			lane->first = i;
		lane->next = i + 1;
		lane->kernel |= span->wait->stack->clues.marks & MARK_KERNEL_THREAD;
	}
}

/* The thread that ended last; in a process that goes on, the first that does. */
static const struct profile_thread *last_thread(const struct profile *profile,
						const struct profile_thread *root)
{
	const struct profile_thread *last = root;

	ARRAY_FOR_EACH(thread, profile->threads) {
		if ((*thread)->pid != root->pid || (*thread)->end_ns <= last->end_ns)
			continue;
		/* One that an exec replaced never exits, nor does it have time since. */
		if ((*thread)->exited || (*thread)->exact.known)
			last = *thread;
	}
	return last;
}

struct error *critical_path_find(const struct profile *profile, uint32_t pid,
				 struct critical_path *out)
{
	*out = (struct critical_path){ .profile = profile };
	TRY(path_root_find(profile, pid, &out->root));

	AUTO_FREE struct lane *lanes = calloc(profile->threads.count, sizeof(*lanes));
	struct walk walk = { .profile = profile, .path = out, .lanes = lanes };
	struct error *err = NULL;

	if (!lanes)
		return error_no_memory();
	lay_lanes(&walk);
	walk.thread = last_thread(profile, out->root);
	walk.now = walk.thread->end_ns;
	out->begin_ns = out->root->begin_ns;
	out->wall_ns = walk.now - out->begin_ns;
	out->finished = walk.thread->exited;
	while (!err && walk.now > out->begin_ns)
		err = step_back(&walk);
	free(walk.hops.list.items);
	free(walk.sampled.items);
	return err ?: find_held_up_waits(out);
}

void critical_path_release(struct critical_path *path)
{
	table_release(&path->steps);
}
