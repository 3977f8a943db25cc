#include "profile/build/stretch.h"

#include "profile/idle.h"

enum reason stretch_reason(const struct stretch *stretch)
{
	return stretch->running ? REASON_CPU
				: reason_of_wait(stretch->stack->clues, stretch->wait.state,
						 stretch->wait.flags);
}

bool stretch_is_idle(const struct stretch *stretch)
{
	return wait_is_idle(&(struct idle_facts){
		.reason = stretch_reason(stretch),
		.marks = stretch->stack->clues.marks,
		.waker_marks = stretch->waker.stack ? stretch->waker.stack->clues.marks : 0,
		.flags = stretch->wait.flags,
		.waker_kind = stretch->wait.waker_kind,
		.waker_is_child = stretch->waker.is_child,
		.main_thread = stretch->pid == stretch->tid,
	});
}

uint64_t stretch_hold_up(const struct stretch *stretch)
{
	uint64_t since = stretch_is_idle(stretch) ? stretch->wait.woken_ns : stretch->wait.begin_ns;

	return since && since < stretch->end_ns ? stretch->end_ns - since : 0;
}

/* Reading the stack of a thread that is still asleep can fail, and so can the last try. */
static bool is_better_stack(const struct profile_stack *later, const struct profile_stack *earlier)
{
	return later->cut == earlier->cut ? later->user_depth >= earlier->user_depth : earlier->cut;
}

bool stretch_extend(struct stretch *whole, const struct stretch *next)
{
	struct stretch first = *whole;

	if (!(next->wait.flags & WAIT_CLIPPED_BEGIN) || next->wait.flags & WAIT_SAMPLED ||
	    next->wait.begin_ns != first.end_ns || next->thread != first.thread)
		return false;
	if (first.wait.waker_kind == WAKER_NONE)
		*whole = *next;
	whole->stack = is_better_stack(next->stack, first.stack) ? next->stack : first.stack;
	whole->end_ns = next->end_ns;
	whole->period_ns = first.period_ns + next->period_ns;
	whole->wait.begin_ns = first.wait.begin_ns;
	whole->wait.woken_ns = first.wait.woken_ns ?: next->wait.woken_ns;
	whole->wait.runqueue_ns = first.wait.runqueue_ns + next->wait.runqueue_ns;
	whole->wait.flags = (first.wait.flags & ~(unsigned)WAIT_CLIPPED_END) |
			    (next->wait.flags & WAIT_CLIPPED_END);
	return true;
}
