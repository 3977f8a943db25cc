/* Facts about a kernel task. */
#pragma once

#include "arch.h"

#define MAX_CGROUP_DEPTH 32
/* Farther from its stack pointer than this, an address is not the top of a task's stack. */
#define LARGEST_STACK (1024 * 1024 * 1024ULL)
#define LARGEST_THREAD_STACK (8 * 1024 * 1024ULL)
/* For a stack whose top is unknown: a coroutine's, or a signal handler's own. */
#define GUESSED_STACK_SIZE 16384
/* For a thread's stack that no dump could hold. */
#define OVERSIZED_STACK_DUMP (56 * 1024)

static __always_inline struct task_struct *current_task(bool typed)
{
	return typed ? bpf_get_current_task_btf() : (struct task_struct *)bpf_get_current_task();
}

static __always_inline __u32 task_state_bits(bool typed, struct task_struct *task)
{
	if (bpf_core_field_exists(task->__state))
		return FIELD(typed, task, __state);
	return FIELD(typed, (struct task_struct___old *)task, state);
}

static __always_inline enum wire_state state_from_bits(__u32 bits)
{
	if (!bits)
		return WIRE_PREEMPTED;
	if (bits & (TASK_STOPPED | TASK_TRACED | TASK_FROZEN))
		return WIRE_STOPPED;
	if (bits & (TASK_UNINTERRUPTIBLE | TASK_RTLOCK_WAIT) && !(bits & TASK_NOLOAD))
		return WIRE_UNINTERRUPTIBLE;
	return WIRE_SLEEP;
}

/* Its cgroup has used up its CPU quota. In a stack, that looks like any other preemption. */
static __always_inline bool task_is_throttled(bool typed, struct task_struct *task)
{
	if (!bpf_core_field_exists(struct cfs_rq, throttle_count))
		return false;

	struct cfs_rq *queue = FIELD(typed, task, se.cfs_rq);
	return FIELD(typed, queue, throttle_count);
}

/* It is a zombie, or less, though it may not have left the CPU for the last time. */
static __always_inline bool task_has_exited(bool typed, struct task_struct *task)
{
	return FIELD(typed, task, exit_state);
}

static __always_inline bool process_is_ending(struct task_struct *task)
{
	return BPF_CORE_READ(task, signal, flags) & SIGNAL_GROUP_EXIT;
}

/* As SIGNAL_BITs. A fatal one shows as KILL_SIGNAL too, as does the end of its process. */
static __noinline __u64 task_pending_signals(struct task_struct *task)
{
	return (BPF_CORE_READ(task, pending.signal.sig[0]) |
		BPF_CORE_READ(task, signal, shared_pending.signal.sig[0])) &
	       ~BPF_CORE_READ(task, blocked.sig[0]);
}

/* All the time that a hypervisor has kept the task's CPU from running; 0 where that is not known.
 */
static __always_inline __u64 stolen_from_cpu_of(struct task_struct *task)
{
	if (!bpf_core_field_exists(struct cfs_rq, rq) ||
	    !bpf_core_field_exists(struct rq, prev_steal_time_rq))
		return 0;
	return BPF_CORE_READ(task, se.cfs_rq, rq, prev_steal_time_rq);
}

static __always_inline __u32 task_last_cpu(struct task_struct *task)
{
	if (bpf_core_field_exists(task->thread_info.cpu))
		return BPF_CORE_READ(task, thread_info.cpu);
	if (bpf_core_field_exists(((struct task_struct___old *)task)->cpu))
		return BPF_CORE_READ((struct task_struct___old *)task, cpu);
	return 0;
}

/* Its width differs between kernels, and one built for a single CPU has none. */
static __always_inline bool task_is_on_cpu(struct task_struct *task)
{
	if (bpf_core_field_exists(task->on_cpu))
		return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
	return (__u64)task == bpf_get_current_task();
}

static __always_inline const struct upid *pid_at_level(struct pid *pid, __u32 level)
{
	return (const void *)pid + bpf_core_field_offset(pid->numbers) +
	       (__u64)level * bpf_core_type_size(struct upid);
}

/* The thread id in the recorder's pid namespace; 0 outside it, and once the task is reaped. */
__noinline int visible_tid_at(__u64 task)
{
	struct pid *pid = BPF_CORE_READ((struct task_struct *)task, thread_pid);

	if (!pid || BPF_CORE_READ(pid, level) < pid_level)
		return 0;

	const struct upid *upid = pid_at_level(pid, pid_level);
	return (__u64)BPF_CORE_READ(upid, ns) == pid_namespace ? BPF_CORE_READ(upid, nr) : 0;
}

static __always_inline __u32 task_visible_tid(struct task_struct *task)
{
	return visible_tid_at((__u64)untyped(task));
}

static __always_inline __u32 task_visible_pid(struct task_struct *task)
{
	return task_visible_tid(BPF_CORE_READ(task, group_leader));
}

/* A kernel thread has none, nor has a task that is exiting or in the middle of an exec. */
static __always_inline bool task_has_user_stack(struct task_struct *task)
{
	return !(BPF_CORE_READ(task, flags) & (PF_KTHREAD | PF_IO_WORKER)) &&
	       BPF_CORE_READ(task, mm, end_code);
}

/* The main stack ends at start_stack, and C libraries put a thread's own data above its stack. */
static __noinline __u64 task_stack_in_use(struct task_struct *task, __u64 sp)
{
	__u64 to_main_top = BPF_CORE_READ(task, mm, start_stack) - sp;
	__u64 to_thread_top = thread_pointer(task) - sp;

	if (to_thread_top < to_main_top && to_thread_top <= LARGEST_THREAD_STACK)
		return to_thread_top <= WIRE_MAX_DUMP_SIZE ? to_thread_top : OVERSIZED_STACK_DUMP;
	return to_main_top <= LARGEST_STACK ? to_main_top : GUESSED_STACK_SIZE;
}

static __always_inline bool task_has_uid(bool typed, struct task_struct *task, __u32 uid)
{
	const struct cred *cred = FIELD(typed, task, real_cred);

	return FIELD(typed, cred, uid.val) == uid || FIELD(typed, cred, euid.val) == uid;
}

static __noinline bool cgroups_are_under_target(struct css_set *set)
{
	struct cgroup *cgroup = BPF_CORE_READ(set, dfl_cgrp);

	if (settings.cgroup_is_v1) {
		__u64 index = bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id);
		struct cgroup_subsys_state *css = NULL;

		bpf_probe_read_kernel(&css, sizeof(__u64),
				      (void *)set + bpf_core_field_offset(set->subsys) +
					      index * sizeof(__u64));
		cgroup = BPF_CORE_READ(css, cgroup);
	}
	for (int depth = 0; cgroup && depth < MAX_CGROUP_DEPTH; depth++) {
		if (BPF_CORE_READ(cgroup, kn, id) == settings.cgroup_id)
			return true;
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return false;
}
