/* Gathers the sections of a sample that is about to be written, or of a listed wait. */
#pragma once

#include "objects.h"
#include "python.h"
#include "second_stack.h"

/* The slot's record is filled in, and says which of those it is. `thread` is the task's. */
static __always_inline void capture(void *ctx, enum slot_kind kind, struct slot *slot,
				    struct thread *thread, struct task_struct *task)
{
	slot->task = task;
	slot->task_is_current =
		kind != SLOT_LISTING && !(kind == SLOT_WAIT && settings.stacks_at_switch_out);
	if (!task_has_user_stack(task))
		return;
	objects_capture(ctx, kind, thread);
	python_capture(ctx, kind, thread);
	second_stack_capture(ctx, kind);
}
