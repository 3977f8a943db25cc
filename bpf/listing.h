/* Describes to the recorder a followed thread whose wait has not ended. */
#pragma once

#include "waits.h"

static __always_inline void list_sections(struct task_struct *task)
{
	struct slot *slot = slot_at(LISTING_SLOT);
	if (!slot)
		return;

	slot->record = listed.thread.record;
	slot->task = task;
	if (listing_scope.is_final)
		add_affinity(slot, task);
	if (slot->record.regs_size)
		capture(NULL, LISTING_SLOT, slot, SAMPLE_OF_LISTED);

	__u64 size = slot->record.sections_size;
	OPAQUE(size);
	if (size <= sizeof(listed.sections) &&
	    !bpf_probe_read_kernel(listed.sections, size, slot->sections))
		listed.thread.record.sections_size = size;
}

/* Fills `listed`, but for the kernel frames. False where the task is outside the scope. */
static __always_inline bool list_thread(bool typed, struct task_struct *task)
{
	struct thread *thread = thread_find(typed, task);
	if (!thread)
		return false;

	__u32 state = task_state_bits(false, task);
	__u64 begin = thread->running ? 0 : thread->left_ns;
	if (thread->flags & WIRE_CLIPPED_BEGIN && task_is_on_cpu(task))
		begin = 0;
	if (begin < listing_scope.from_ns || begin >= listing_scope.until_ns)
		begin = 0;
	if ((!begin && !listing_scope.is_final) || (state & TASK_DEAD && thread->totals_sent))
		return false;

	struct wire_listing *listing = &listed.thread;
	struct wire_wait *wait = &listing->record.wait;
	wait_describe(thread, begin, bpf_ktime_get_ns(), &listing->record);
	/* A wake from before the switch may have been one that ended no wait. */
	if (state && !(state & TASK_WAKING) && thread->state != WIRE_PREEMPTED &&
	    wait->woken_ns == begin)
		wait->woken_ns = wait->runqueue_ns = wait->waker.flags = 0;
	thread_totals(thread, task, &listing->totals);
	listing->threshold_ns = thread->strata.threshold_ns;
	listing->stack_size = listing->leaf_frame = 0;
	if (listing_scope.is_final) {
		thread->totals_sent = true;
		count_unseen_execs(thread, BPF_CORE_READ(task, self_exec_id));
	}
	if (begin && task_has_user_stack(task)) {
		listing->record.regs_size = REG_COUNT * 8;
		bpf_probe_read_kernel(listing->regs, REG_COUNT * 8, user_regs_of(task));
		listing->stack_address = listing->regs[REG_SP];
		listing->stack_size = task_stack_in_use(task, listing->stack_address);
		listing->thread_pointer = thread_pointer(task);
	}
	list_sections(task);
	return true;
}
