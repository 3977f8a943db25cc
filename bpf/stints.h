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

static __always_inline void stint_log(struct task_struct *task, struct thread *thread,
				      __u64 length_ns)
{
	struct cpu_state *cpu = this_cpu_state();
	if (!cpu)
		return;

	struct stint *stint = &cpu->stints[cpu->stints_logged++ % STINTS];
	stint->end_ns = bpf_ktime_get_ns();
	stint->length_ns = length_ns;
	stint->stolen_ns = stolen_from_cpu_of(task);
	stint->task.pid = thread ? thread->pid : task_visible_pid(task);
	stint->task.tid = thread ? thread->tid : 0;
	stint->task.flags = WIRE_WAKER_KNOWN;
	if (thread && thread_passes_filters(false, thread, task, bpf_get_smp_processor_id()))
		stint->task.flags |= WIRE_WAKER_RECORDED;
	else if (BPF_CORE_READ(task, flags) & PF_KTHREAD)
		stint->task.flags |= WIRE_WAKER_KERNEL_THREAD;
	bpf_probe_read_kernel(stint->task.comm, sizeof(stint->task.comm),
			      &BPF_CORE_READ(task, group_leader)->comm);
}

/* For every task that leaves a CPU. `thread` is NULL unless it is followed. */
static __always_inline void stint_end(bool typed, struct task_struct *task, struct thread *thread)
{
	__u64 after = FIELD(typed, task, se.sum_exec_runtime);
	__u64 before = FIELD(typed, task, se.prev_sum_exec_runtime);

	if ((after ^ before) >> STINT_QUANTUM_SHIFT && FIELD(typed, task, pid))
		stint_log(task, thread, after - before);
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
