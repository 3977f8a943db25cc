/* Who asks a process to end. */
#pragma once

#include "wakers.h"

/* An interval timer, or a loop of kill(), is told of only this often. */
#define KILL_GAP_NS 100000000

/* A signal for a process is reported on its main thread, which may have exited. */
static __always_inline struct thread *seated_sibling(struct task_struct *task)
{
	struct task_struct *sibling = BPF_CORE_READ(task, signal, curr_target);
	__u32 index = seat_index(sibling);

	return sibling && seats[index].owner == (__u64)sibling
		       ? bpf_map_lookup_elem(&seated, &index)
		       : NULL;
}

static __always_inline void on_signal(bool typed, void *ctx, __u32 signal, struct task_struct *task,
				      __u32 result)
{
	if (result != TRACE_SIGNAL_DELIVERED || stopped_ns)
		return;
	if (!(SIGNAL_BIT(signal) & ENDING_SIGNALS) &&
	    !(process_is_ending(task) &&
	      (__u32)BPF_CORE_READ(task, signal, group_exit_code) == signal))
		return;

	struct thread *thread = thread_find(typed, task);
	struct slot *slot = this_cpu_slot(SLOT_OTHER);
	__u64 now = bpf_ktime_get_ns();

	if (!thread && task_has_exited(false, task))
		thread = seated_sibling(task);
	if (!thread || !slot || !thread_passes_filters(typed, thread, task, thread->left_cpu) ||
	    (signal == thread->last_signal && now - thread->last_signal_ns < KILL_GAP_NS))
		return;
	thread->last_signal = signal;
	thread->last_signal_ns = now;

	struct task_struct *current = current_task(typed);
	record_begin(&slot->record, WIRE_KILL, now, thread->pid, thread->tid);
	slot->record.kill.signal = signal;
	waker_note(typed, current, &slot->record.kill.sender, &(__u64){ 0 });
	if (seems_in_interrupt(typed, ctx, current))
		slot->record.kill.sender.flags |= WIRE_WAKER_IN_INTERRUPT;
	if (!slot_write(ctx, slot))
		count_lost_fact();
}
