/* Which tasks are followed. Each of those, and no other, has a `struct thread`. */
#pragma once

#include "seats.h"
#include "task.h"

static __always_inline __u64 random_u64(void)
{
	return (__u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32();
}

static __always_inline bool cpu_is_selected(__u32 cpu)
{
	struct wire_cpu *entry = bpf_map_lookup_elem(&cpus, &cpu);

	return entry && entry->selected;
}

/* A task can change its user, cgroup and CPU at any time, so these are asked at every switch. */
static __always_inline bool thread_passes_filters(bool typed, struct thread *thread,
						  struct task_struct *task, __u32 cpu)
{
	if (LIKELY(!settings.has_filter))
		return true;
	if (settings.by_uid && !task_has_uid(typed, task, settings.uid))
		return false;
	if (settings.by_cpu && !cpu_is_selected(cpu))
		return false;
	if (!settings.cgroup_id)
		return true;

	struct css_set *set = FIELD(typed, task, cgroups);
	if ((__u64)set != thread->judged_cgroups) {
		thread->in_cgroup = cgroups_are_under_target(set);
		thread->judged_cgroups = (__u64)set;
	}
	return thread->in_cgroup;
}

/* For the task that has this CPU. */
static __always_inline bool thread_is_recorded_here(bool typed, struct thread *thread,
						    struct task_struct *task)
{
	return LIKELY(!settings.has_filter) ||
	       thread_passes_filters(typed, thread, task, bpf_get_smp_processor_id());
}

static __always_inline bool wait_is_wanted(bool typed, struct thread *thread,
					   struct task_struct *task)
{
	return settings.states >> thread->state & 1 &&
	       thread_passes_filters(typed, thread, task, thread->left_cpu);
}

static __noinline bool task_is_target(struct task_struct *task)
{
	__u32 tid = task_visible_tid(task);
	if (!tid || !started_ns || stopped_ns)
		return false;

	__u32 key = tid | WIRE_TARGET_THREAD;
	__u8 *wanted = bpf_map_lookup_elem(&targets, &key);
	if (!wanted) {
		key = task_visible_pid(task);
		wanted = bpf_map_lookup_elem(&targets, &key);
	}
	return wanted ? *wanted : settings.everyone;
}

static __always_inline struct thread *thread_new(bool typed, struct task_struct *task,
						 __u64 left_ns, __u8 flags)
{
	struct thread new = {
		.left_ns = left_ns,
		.strata.threshold_ns = settings.threshold_ns,
		.totals.cpu_ns = BPF_CORE_READ(task, se.sum_exec_runtime),
		.pid = task_visible_pid(task),
		.tid = task_visible_tid(task),
		.left_cpu = task_last_cpu(task),
		.state = flags & WIRE_FIRST_RUN ? WIRE_PREEMPTED
						: state_from_bits(task_state_bits(false, task)),
		.flags = flags,
		.counted_execs = BPF_CORE_READ(task, self_exec_id),
	};

	strata_draw(&new.strata, random_u64());
	if (!wait_is_wanted(false, &new, task))
		new.left_ns = 0;

	struct thread *thread = thread_keep(typed, task, &new);

	if (!thread)
		__sync_fetch_and_add(&loss.threads, 1);
	return thread;
}

/* These two keep a whole `struct thread` off the stack of a hook, which has little. */
static __noinline struct thread *thread_new_typed(struct task_struct *task, __u64 left_ns,
						  __u8 flags)
{
	return thread_new(true, task, left_ns, flags);
}

static __noinline struct thread *thread_new_plain(struct task_struct *task, __u64 left_ns,
						  __u8 flags)
{
	return thread_new(false, task, left_ns, flags);
}

/* Starts to follow a task: as one that waits since left_ns, or with 0 as one that runs. */
static __always_inline struct thread *thread_adopt(bool typed, struct task_struct *task,
						   __u64 left_ns, __u8 flags)
{
	return typed ? thread_new_typed(task, left_ns, flags)
		     : thread_new_plain(task, left_ns, flags);
}

/* For a task that ran before the recording did. If it is running, its next switch says so. */
static __always_inline struct thread *thread_adopt_old(bool typed, struct task_struct *task)
{
	if (!task_is_target(task) || task_has_exited(false, task))
		return NULL;

	struct thread *thread = thread_adopt(typed, task, started_ns, WIRE_CLIPPED_BEGIN);
	if (thread)
		__sync_fetch_and_add(&threads_seeded, 1);
	return thread;
}

/* By now the thread's execs up to that one should all have been seen. */
static __always_inline void count_unseen_execs(struct thread *thread, __u64 exec_id)
{
	if ((__s64)(exec_id - thread->counted_execs) > 0)
		__sync_fetch_and_add(&loss.execs, exec_id - thread->counted_execs);
	thread->counted_execs = exec_id;
}

static __always_inline void thread_totals(const struct thread *thread, struct task_struct *task,
					  struct wire_totals *out)
{
	*out = thread->totals;
	out->cpu_ns = BPF_CORE_READ(task, se.sum_exec_runtime) - thread->totals.cpu_ns;
}
