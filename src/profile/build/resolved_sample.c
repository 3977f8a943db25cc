#include "profile/build/resolved_sample.h"

#include "profile/idle.h"

enum reason resolved_sample_reason(const struct resolved_sample *resolved)
{
	if (resolved->reason_recorded)
		return resolved->reason;
	return resolved->running ? REASON_CPU
				 : reason_of_wait(resolved->stack->clues, resolved->wait.state,
						  resolved->wait.flags);
}

bool resolved_sample_is_idle(const struct resolved_sample *resolved)
{
	return wait_is_idle(&(struct idle_facts){
		.reason = resolved_sample_reason(resolved),
		.marks = resolved->stack->clues.marks | resolved->marks,
		.waker_marks = resolved->waker.stack ? resolved->waker.stack->clues.marks : 0,
		.flags = resolved->wait.flags,
		.waker_kind = resolved->wait.waker_kind,
		.waker_is_child = resolved->waker.is_child,
		.main_thread = resolved->thread->pid == resolved->thread->tid,
	});
}

uint64_t resolved_sample_stall_ns(const struct resolved_sample *resolved)
{
	uint64_t since = resolved_sample_is_idle(resolved) ? resolved->wait.woken_ns
							   : resolved->wait.begin_ns;

	return since && since < resolved->end_ns ? resolved->end_ns - since : 0;
}

/* Reading the stack of a thread that is still asleep can fail, and so can the last try. */
static bool is_better_stack(const struct profile_stack *later, const struct profile_stack *earlier)
{
	return later->cut == earlier->cut ? later->user_depth >= earlier->user_depth : earlier->cut;
}

bool resolved_sample_extend(struct resolved_sample *whole, const struct resolved_sample *next)
{
	struct resolved_sample first = *whole;

	if (!(next->wait.flags & WAIT_CLIPPED_BEGIN) || next->wait.flags & WAIT_SAMPLED ||
	    next->wait.begin_ns != first.end_ns || next->thread->tid != first.thread->tid ||
	    next->thread->pid != first.thread->pid)
		return false;
	if (first.wait.waker_kind == WAKER_NONE)
		*whole = *next;
	whole->stack = is_better_stack(next->stack, first.stack) ? next->stack : first.stack;
	/* The part that ended the wait knows best, but it may be only the time in the run queue. */
	const struct resolved_sample *other = first.wait.waker_kind == WAKER_NONE ? &first : next;
	if (!whole->reason_recorded) {
		whole->reason_recorded = other->reason_recorded;
		whole->reason = other->reason;
	}
	whole->marks |= other->marks;
	whole->object = whole->object ?: other->object;
	whole->awaited = whole->awaited ?: other->awaited;
	whole->test = whole->test ?: other->test;
	if (next->cpu_taker_comm) {
		whole->cpu_taker_comm = next->cpu_taker_comm;
		whole->cpu_taker = next->cpu_taker;
	}
	whole->end_ns = next->end_ns;
	whole->period_ns = first.period_ns + next->period_ns;
	whole->wait.begin_ns = first.wait.begin_ns;
	whole->wait.woken_ns = first.wait.woken_ns ?: next->wait.woken_ns;
	whole->wait.runqueue_ns = first.wait.runqueue_ns + next->wait.runqueue_ns;
	whole->wait.flags = (first.wait.flags & ~(unsigned)WAIT_CLIPPED_END) |
			    (next->wait.flags &
			     (WAIT_CLIPPED_END | WAIT_WAKER_EXITING | WAIT_SIGNALED | WAIT_KILLED));
	return true;
}
