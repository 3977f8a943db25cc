/*
 * Who had the CPU while a task was runnable. Each CPU logs its latest stints, the times from a
 * switch to a task until the switch away. A stint is logged if its task's CPU time passes a
 * multiple of the quantum: so every long one is, and short ones in proportion to their length.
 */
#pragma once

#include "sections.h"
#include "threads.h"

#define STINT_QUANTUM_SHIFT 17
#define STINT_QUANTUM_NS (1ULL << STINT_QUANTUM_SHIFT)
/* A logged stint also stands for the short ones in this much time before it. */
#define STINT_REACH_NS (4 * STINT_QUANTUM_NS)

/* The ids are 0 for a task that is not followed. */
__noinline int stint_log(__u64 address, __u32 pid, __u32 tid, __u32 flags, __u64 length_ns)
{
	struct task_struct *task = (void *)address;
	struct cpu_state *cpu = this_cpu_state();
	if (!cpu)
		return 0;

	struct stint *stint = &cpu->stints[cpu->stints_logged++ % STINTS];
	stint->length_ns = length_ns;
	stint->task.pid = pid ?: task_visible_pid(task);
	stint->task.tid = tid;
	stint->task.flags = flags | WIRE_WAKER_KNOWN;
	if (!flags && BPF_CORE_READ(task, flags) & PF_KTHREAD)
		stint->task.flags |= WIRE_WAKER_KERNEL_THREAD;
	stint->end_ns = bpf_ktime_get_ns();
	stint->stolen_ns = stolen_from_cpu_of(task);
	return (int)bpf_probe_read_kernel(stint->task.comm, sizeof(stint->task.comm),
					  &BPF_CORE_READ(task, group_leader)->comm);
}

/* For every task that leaves a CPU. `thread` is NULL unless it is followed. */
static __always_inline void stint_end(bool typed, struct task_struct *task, struct thread *thread)
{
	__u64 after = FIELD(typed, task, se.sum_exec_runtime);
	__u64 before = FIELD(typed, task, se.prev_sum_exec_runtime);

	if (LIKELY(!((after ^ before) >> STINT_QUANTUM_SHIFT)) || !FIELD(typed, task, pid))
		return;

	bool recorded = thread && thread_is_recorded_here(typed, thread, task);
	stint_log((__u64)untyped(task), thread ? thread->pid : 0, thread ? thread->tid : 0,
		  recorded ? WIRE_WAKER_RECORDED : 0, after - before);
}

static __always_inline const struct stint *stint_from_last(const struct cpu_state *cpu, __u32 age)
{
	return &cpu->stints[(cpu->stints_logged - 1 - age) % STINTS];
}

/* How many stints have ended since then. Not static, so that the verifier walks its loop once. */
__noinline int stints_since(__u64 time_ns)
{
	const struct cpu_state *cpu = this_cpu_state();
	int count = 0;

	while (cpu && count < STINTS - 1 && stint_from_last(cpu, count)->end_ns > time_ns)
		count++;
	return count;
}

/*
 * Adds to the wait in the slot who had this CPU at one moment of its runnable part. The moments are
 * spread evenly, so sums over many waits are true. An idle CPU adds nothing.
 */
__noinline int add_cpu_taker(void)
{
	struct cpu_state *cpu = this_cpu_state();
	struct slot *slot = this_cpu_slot(SLOT_WAIT);
	struct wire_waker *taker = slot ? section_reserve(slot) : NULL;
	if (!cpu || !taker)
		return 0;

	__u64 end = slot->record.time_ns, begin = slot->record.wait.woken_ns;
	__u64 oldest = stint_from_last(cpu, STINTS - 1)->end_ns;
	__u64 span = end - (oldest > begin && oldest < end ? oldest : begin);
	__u64 moment = end - 1 - (span * ((cpu->dice += GOLDEN_RATIO) >> 16) >> 16);
	__u32 count = stints_since(moment);
	const struct stint *stint = stint_from_last(cpu, count - 1);
	__u64 stolen = (count ? stint->stolen_ns : stolen_from_cpu_of(slot->task)) -
		       stint_from_last(cpu, count)->stolen_ns;

	if (stolen > span)
		stolen = span;
	/* The kernel leaves stolen time out of a task's own. */
	__u64 length = count ? stint->length_ns + stolen : span;
	if (span >= STINT_QUANTUM_NS && random_u64() % (length | 1) < stolen)
		*taker = (struct wire_waker){ .flags = WIRE_WAKER_HYPERVISOR };
	else if (count && moment + length + STINT_REACH_NS >= stint->end_ns &&
		 stint->task.tid != slot->record.tid)
		*taker = stint->task;
	else
		return 0;
	return section_commit(slot, WIRE_CPU_TAKER, sizeof(*taker));
}
