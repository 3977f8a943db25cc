/* A wait, from the switch that begins it to the sample that is written when its task runs again. */
#pragma once

#include "exits.h"
#include "stints.h"

/* A loop that waits in ticks of this length or more has its one real wake in a short last wait. */
#define LONG_TIMEOUT_NS 16000000

static __always_inline void wait_begin(bool typed, bool saves_frames, void *ctx,
				       struct thread *thread, struct task_struct *task,
				       bool preempted, __u64 now)
{
	/* A racing wake may have changed the state, but only of a wait that is all run queue. */
	__u32 bits = preempted ? 0 : task_state_bits(typed, task);

	/* Its switch-in went unseen: a hook can be missed, and before 6.2 a lookup can fail. */
	if (UNLIKELY(thread->left_ns) && !(thread->flags & WIRE_CLIPPED_BEGIN) && !stopped_ns)
		count_lost(now - thread->left_ns);
	thread->left_ns = 0;
	thread->running = false;
	/* Its parent may reap it, and the recording end, before a preempted zombie runs again. */
	if (UNLIKELY(bits & TASK_DEAD || (!bits && task_has_exited(typed, task)))) {
		exit_write(ctx, thread, task, now);
		thread_forget(typed, thread, task);
		return;
	}

	thread->state = state_from_bits(bits);
	thread->flags = !bits && task_is_throttled(typed, task) ? WIRE_THROTTLED : 0;
	thread->left_cpu = bpf_get_smp_processor_id();
	if (stopped_ns || !wait_is_wanted(typed, thread, task))
		return;
	if (saves_frames)
		save_frames(ctx);
	thread->left_ns = now;
}

/* When the wait that is open became runnable, or 0 if that is not known to have happened. */
static __always_inline __u64 wait_woken_ns(const struct thread *thread, __u64 begin, __u64 end)
{
	__u64 woken = thread->woken_ns;

	if (thread->state == WIRE_PREEMPTED || (woken && woken < begin))
		return begin;
	return woken <= end ? woken : 0;
}

/* Fills in an exact wait. */
static __always_inline void wait_describe(const struct thread *thread, __u64 begin, __u64 end,
					  struct wire_record *record)
{
	struct wire_wait *wait = &record->wait;

	record_begin(record, WIRE_WAIT, end, thread->pid, thread->tid);
	record->cpu = thread->left_cpu;
	wait->begin_ns = begin;
	wait->woken_ns = wait_woken_ns(thread, begin, end);
	wait->period_ns = end - begin;
	wait->runqueue_ns = wait->woken_ns ? end - wait->woken_ns : 0;
	wait->state = thread->state;
	wait->flags = thread->flags;
	wait->waker = thread->waker;
	if (!wait->woken_ns ||
	    (thread->state == WIRE_PREEMPTED && !(thread->flags & WIRE_FIRST_RUN)))
		wait->waker.flags = 0;
	if (wait->waker.flags & WIRE_WAKER_IS_EXITING)
		wait->flags |= WIRE_WAKER_EXITING;
}

static __always_inline void raise_to(__u64 *most, __u64 value)
{
	if (value > *most)
		*most = value;
}

/* Fills the slot for wait_write. */
static __noinline void wait_prepare(struct thread *thread, struct task_struct *task, __u64 end,
				    bool is_exact)
{
	__u64 begin = thread->left_ns;
	struct cpu_state *cpu = this_cpu_state();
	struct slot *slot = this_cpu_slot(SLOT_WAIT);
	if (!cpu || !slot)
		return;

	struct wire_wait *wait = &slot->record.wait;
	wait_describe(thread, begin, end, &slot->record);
	if (end == stopped_ns) {
		wait->flags |= WIRE_CLIPPED_END;
	} else if (!is_exact) {
		struct weight weight = strata_weigh(&thread->strata, end - begin,
						    end - begin - wait->runqueue_ns, random_u64());

		wait->period_ns = weight.period_ns;
		wait->runqueue_ns = weight.runqueue_ns;
		wait->flags |= WIRE_SAMPLED;
	}
	if (settings.ns_per_sample) {
		rate_update(&cpu->rate, end, settings.threshold_ns, settings.ns_per_sample);
		thread->strata.threshold_ns = rate_threshold_for(
			&cpu->rate, thread->totals.off_cpu_ns, settings.threshold_ns);
		raise_to(&sampling.threshold_ns, thread->strata.threshold_ns);
	}

	__u64 signals = thread->state == WIRE_PREEMPTED ? 0 : task_pending_signals(task);
	if (signals)
		wait->flags |= signals & KILL_SIGNAL ? WIRE_SIGNALED | WIRE_KILLED : WIRE_SIGNALED;
	slot->task = task;
	/* One in a system call is a part of what that call took. */
	slot->spares_user_stack =
		thread->state == WIRE_PREEMPTED && !(wait->flags & WIRE_FIRST_RUN) &&
		settings.spares_preemptions && syscall_number(user_regs_of(task)) < 0 &&
		!preemption_wants_stack(&thread->preempted, user_reg(user_regs_of(task), REG_SP),
					BPF_CORE_READ(task, se.sum_exec_runtime));
}

/* A hook calls this last, when it holds no `struct thread`, so that the verifier reads it once. */
static __always_inline void wait_write(void *ctx)
{
	struct cpu_state *cpu = this_cpu_state();
	struct slot *slot = this_cpu_slot(SLOT_WAIT);
	if (!cpu || !slot)
		return;

	const struct wire_wait *wait = &slot->record.wait;
	if (wait->runqueue_ns && !(wait->flags & (WIRE_THROTTLED | WIRE_CLIPPED_END)))
		add_cpu_taker();

	__u32 cost = write_sample(ctx, SLOT_WAIT, slot, true);
	if (!cost)
		count_lost(wait->period_ns);
	charge_rate(cpu, cost ? cost : 1, slot->record.time_ns - wait->begin_ns);
}

/* For a wait of the lowest threshold or more. Load may have raised its thread's own past it. */
static __noinline bool long_wait_is_exact(struct thread *thread, struct task_struct *task,
					  __u64 length, __u64 blocked)
{
	bool is_exact = length >= thread->strata.threshold_ns ||
			is_unusual(thread->usual_blocked_ns, blocked, settings.threshold_ns) ||
			(blocked && task_pending_signals(task) & ENDING_SIGNALS);

	if (blocked)
		thread->usual_blocked_ns =
			usual_after(thread->usual_blocked_ns, blocked, settings.threshold_ns);
	if (blocked >= LONG_TIMEOUT_NS && thread->state == WIRE_SLEEP && is_exact)
		thread->timed_out = !!(thread->waker.flags & WIRE_WAKER_IN_INTERRUPT);
	if (!is_exact) {
		raise_to(&sampling.threshold_ns, thread->strata.threshold_ns);
		if (!strata_will_write(&thread->strata, length))
			raise_to(&sampling.longest_unwritten_ns, length);
	}
	return is_exact;
}

/* Adds the wait to its thread's totals, and gives when it became runnable. */
static __always_inline __u64 wait_count(struct thread *thread, __u64 end)
{
	__u64 woken = wait_woken_ns(thread, thread->left_ns, end);

	thread->totals.waits++;
	thread->totals.off_cpu_ns += end - thread->left_ns;
	if (woken)
		thread->totals.runqueue_ns += end - woken;
	return woken;
}

/* For a wait that is not written. */
static __always_inline void wait_pass(struct thread *thread, __u64 woken, __u64 end)
{
	strata_pass(&thread->strata, end - thread->left_ns);
	if (thread->state != WIRE_PREEMPTED)
		thread->last_wait =
			(struct wire_last_wait){ thread->left_ns, woken, end, thread->waker.tid,
						 woken ? thread->waker.flags : 0 };
}

/* Gives whether the wait is to be written. */
static __noinline bool wait_weigh(struct thread *thread, struct task_struct *task, __u64 now)
{
	__u64 stopped = stopped_ns, end = stopped && stopped < now ? stopped : now;
	if (end <= thread->left_ns)
		return false;

	__u64 length = end - thread->left_ns, woken = wait_count(thread, end);
	bool blocked = thread->state != WIRE_PREEMPTED, is_exact = end == stopped;

	if (blocked) {
		/* An exit that ends a wait is one of the edges that shape a job. */
		is_exact |=
			thread->timed_out || (woken && thread->waker.flags & WIRE_WAKER_IS_EXITING);
		thread->timed_out = false;
	}
	if (length >= settings.threshold_ns)
		is_exact |= long_wait_is_exact(thread, task, length,
					       woken ? woken - thread->left_ns : length);
	if (!is_exact && !strata_will_write(&thread->strata, length)) {
		wait_pass(thread, woken, end);
		return false;
	}
	wait_prepare(thread, task, end, is_exact);
	if (blocked)
		thread->last_wait.end_ns = 0;
	return true;
}

/* Nearly all waits are, and wait_weigh would only count them and let them pass. */
static __always_inline bool wait_is_trivial(const struct thread *thread, __u64 length)
{
	return length - 1 < thread->strata.until_point_ns && length < settings.threshold_ns &&
	       !(thread->timed_out | (thread->waker.flags & WIRE_WAKER_IS_EXITING) | stopped_ns);
}

/* Gives whether the wait is to be written. */
static __always_inline bool wait_end(struct thread *thread, struct task_struct *task, __u64 now)
{
	bool is_written = false;

	if (UNLIKELY(thread->running) && !stopped_ns) /* its switch-out went unseen */
		__sync_fetch_and_add(&loss.samples, 1);
	thread->running = true;
	if (LIKELY(thread->left_ns && wait_is_trivial(thread, now - thread->left_ns)))
		wait_pass(thread, wait_count(thread, now), now);
	else if (thread->left_ns)
		is_written = wait_weigh(thread, task, now);
	thread->left_ns = thread->woken_ns = 0;
	return is_written;
}

/* With no hook at resume it ends waits too. That is a constant, since dead code is slow to load. */
static __always_inline void on_switch(bool typed, bool is_only_hook, void *ctx, bool preempted,
				      struct task_struct *prev, struct task_struct *next)
{
	struct thread *thread = thread_find(typed, prev);
	__u64 now = 0;

	if (!typed && settings.adopt_at_switch && !thread)
		thread = thread_adopt_old(typed, prev);
	stint_end(typed, prev, thread);
	if (thread) {
		struct cpu_state *cpu = this_cpu_state();

		now = bpf_ktime_get_ns();
		wait_begin(typed, is_only_hook, ctx, thread, prev, preempted, now);
		if (cpu) {
			cpu->switch_ns = now;
			cpu->switch_to = (__u64)next;
		}
	}
	if (is_only_hook && (thread = thread_find(typed, next)) &&
	    wait_end(thread, next, now ? now : bpf_ktime_get_ns()))
		wait_write(ctx);
}

/* A sleeping task's stacks do not change, so they are taken now that the wait's weight is known. */
static __always_inline void on_resume(bool typed, void *ctx, bool switched)
{
	if (!switched)
		return;

	struct task_struct *task = current_task(typed);
	struct thread *thread = thread_find(typed, task);
	if (!thread)
		return;

	/* The switch may have read the clock. An older switch to this task is before it left. */
	struct cpu_state *cpu = this_cpu_state();
	bool has_time = cpu && cpu->switch_to == (__u64)task && cpu->switch_ns > thread->left_ns;
	if (wait_end(thread, task, has_time ? cpu->switch_ns : bpf_ktime_get_ns()))
		wait_write(ctx);
}
