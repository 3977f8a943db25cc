/* Follows a new task from its fork. */
#pragma once

#include "wakers.h"

static __always_inline void on_new_task(bool typed, struct task_struct *task)
{
	struct task_struct *parent = current_task(typed);
	bool wanted = thread_find(typed, parent) || (settings.everyone && task_is_target(task)) ||
		      (settings.adopt_at_switch && task_is_target(parent));

	/* Of an earlier task at this address, whose last switch went unseen. */
	struct thread *thread = thread_find(typed, task);
	if (thread)
		thread_forget(typed, thread, task);
	if (!wanted || stopped_ns)
		return;

	/* Its first wake skips sched_waking. */
	thread = thread_adopt(typed, task, bpf_ktime_get_ns(), WIRE_FIRST_RUN);
	if (thread)
		waker_note(typed, parent, &thread->waker, &thread->outside_waker);
}
