/* What is written when a thread ends: its totals, how it ended, and the CPUs that it could use. */
#pragma once

#include "output.h"
#include "threads.h"

static __always_inline void add_affinity(struct slot *slot, struct task_struct *task)
{
	void *mask = section_reserve(slot);
	__u64 size = bpf_core_field_size(task->cpus_mask);

	OPAQUE(size);
	if (size > WIRE_MAX_AFFINITY_SIZE)
		size = WIRE_MAX_AFFINITY_SIZE;
	if (mask && !bpf_probe_read_kernel(mask, size, &task->cpus_mask))
		section_commit(slot, WIRE_AFFINITY, size);
}

static __always_inline enum wire_ending task_ending(struct task_struct *task)
{
	__u32 flags = BPF_CORE_READ(task, flags);
	long call = syscall_number(user_regs_of(task));

	if (flags & PF_SIGNALED)
		return WIRE_ENDED_BY_SIGNAL;
	if (flags & (PF_KTHREAD | PF_IO_WORKER) || call == SYSCALL_EXIT || call == SYSCALL_EXIT_32)
		return WIRE_ENDED_ALONE;
	return WIRE_ENDED_PROCESS;
}

static __always_inline void add_exit(struct slot *slot, const struct thread *thread,
				     struct task_struct *task)
{
	struct wire_exit *exit = section_reserve(slot);
	if (!exit)
		return;

	exit->last_wait = thread->last_wait;
	exit->ending = task_ending(task);
	exit->is_of_process = process_is_ending(task);
	exit->status = exit->is_of_process ? BPF_CORE_READ(task, signal, group_exit_code)
					   : BPF_CORE_READ(task, exit_code);
	section_commit(slot, WIRE_EXIT, sizeof(*exit));
}

static __noinline void exit_write(void *ctx, struct thread *thread, struct task_struct *task,
				  __u64 now)
{
	struct slot *slot = this_cpu_slot(SLOT_OTHER);

	if (!slot || thread->totals_sent)
		return;
	thread->totals_sent = true;
	count_unseen_execs(thread, BPF_CORE_READ(task, self_exec_id));
	record_begin(&slot->record, WIRE_TOTALS, now, thread->pid, thread->tid);
	thread_totals(thread, task, &slot->record.totals);
	add_exit(slot, thread, task);
	add_affinity(slot, task);
	place_sections(slot);
	if (!slot_write(ctx, slot))
		count_lost_fact();
}
