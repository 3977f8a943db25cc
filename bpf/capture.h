/* Gathers the sections of a sample that is about to be written, or of a listed wait. */
#pragma once

#include "objects.h"
#include "python.h"
#include "second_stack.h"

/* The slot has the record, and a task with a user stack. Each caller has a constant `sample`. */
static __always_inline void capture(void *ctx, __u32 id, struct slot *slot, enum sample_kind sample)
{
	bool is_current = sample_is_of_current_task(sample);

	slot->task_is_current = is_current;
	if (sample != SAMPLE_OF_RUNNING)
		describe_wait(id);
	if (is_current)
		python_capture(ctx, id, slot);
	if (settings.max_dump_size < WIRE_MAX_DUMP_SIZE)
		return;
	if (is_current)
		second_stack_capture(ctx, id, slot);
	else if (sample == SAMPLE_OF_LISTED)
		add_stack_clues(id);
}
