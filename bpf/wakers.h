/* Who ends a wait. */
#pragma once

#include "output.h"
#include "threads.h"

#define BROADCAST_GAP_NS 50000
/* Wakes that look alike may still be separate calls, so this many in a row get their own stack. */
#define WAKES_BEFORE_SHARING 3

/*
 * `outsider` says of which unfollowed task `waker` already has the ids, or is 0. They take nine
 * calls to find, and a server is woken by the same client again and again.
 */
static __always_inline void waker_note(bool typed, struct task_struct *current,
				       struct wire_waker *waker, __u64 *outsider)
{
	__u64 known = *outsider;
	struct thread *thread = thread_find(typed, current);

	*outsider = waker->id = 0;
	waker->flags = WIRE_WAKER_KNOWN;
	if (typed) {
		waker->comm[0] = ((__u64 *)current->comm)[0];
		waker->comm[1] = ((__u64 *)current->comm)[1];
	} else {
		bpf_get_current_comm(waker->comm, sizeof(waker->comm));
	}
	if (thread) {
		waker->pid = thread->pid;
		waker->tid = thread->tid;
		if (thread_is_recorded_here(typed, thread, current))
			waker->flags |= WIRE_WAKER_RECORDED;
		if (FIELD(typed, current, flags) & PF_EXITING)
			waker->flags |= WIRE_WAKER_IS_EXITING;
	} else if (FIELD(typed, current, pid)) {
		/* A later task may have the same address or the same id, but hardly both. */
		*outsider = (__u64)untyped(current) ^ (__u64)FIELD(typed, current, pid) << 32;
		if (*outsider != known) {
			waker->pid = task_visible_pid(current);
			waker->tid = task_visible_tid(current);
		}
		if (FIELD(typed, current, flags) & PF_KTHREAD)
			waker->flags |= WIRE_WAKER_KERNEL_THREAD;
	} else { /* the idle task wakes nobody of its own accord */
		waker->pid = waker->tid = 0;
		waker->flags |= WIRE_WAKER_KERNEL_THREAD | WIRE_WAKER_IN_INTERRUPT;
	}
}

/*
 * Of the current task's registers, and of the top of its stack if that is ours to read. The slot is
 * scratch space. Not static, so that the verifier walks its loop only once.
 */
__noinline int hash_user_state(int stack_too)
{
	struct slot *slot = this_cpu_slot(SLOT_OTHER);
	__u64 hash = 0;
	if (!slot)
		return 0;

	__u64 *words = (__u64 *)slot->data;
	bpf_probe_read_kernel(words, REG_COUNT * 8, user_regs_of(current_task(false)));
	if (stack_too)
		bpf_probe_read_user(words + REG_COUNT, WAKE_SITE_STACK_WORDS * 8,
				    (void *)words[REG_SP]);
	for (int i = 0; i < REG_COUNT + (stack_too ? WAKE_SITE_STACK_WORDS : 0); i++)
		hash = (hash ^ hash >> 29 ^ words[i]) * GOLDEN_RATIO;
	return (int)(hash ^ hash >> 32);
}

/*
 * Writes the wake in the slot, and gives its id, or 0. A broadcast wakes many with interrupts off,
 * so they share one stack.
 */
static __always_inline __u64 waker_write(void *ctx, struct slot *slot, __u64 blocked_ns)
{
	struct wire_waker *waker = &slot->record.waker;
	struct cpu_state *cpu = this_cpu_state();
	__u64 now = slot->record.time_ns;
	if (!cpu)
		return 0;

	struct wake_site site = { bpf_get_current_task(), (__u64)untyped(ctx), 0 };
	struct wake_site *last = &cpu->last_wake;

	/* Only a run of wakes pays for the hash, so its first is never like its second. */
	if (now - cpu->last_wake_ns <= BROADCAST_GAP_NS && site.task == last->task &&
	    site.kernel_sp == last->kernel_sp)
		site.user_state =
			1ULL << 32 | (__u32)hash_user_state(!!(waker->flags & WIRE_WAKER_RECORDED));
	cpu->like_wakes =
		site.user_state && site.user_state == last->user_state ? cpu->like_wakes + 1 : 0;
	if (cpu->like_wakes + 1 < WAKES_BEFORE_SHARING) {
		waker->id = (__u64)slot->record.cpu << WIRE_WAKER_CPU_SHIFT | ++cpu->wakers_written;
		slot->task = (void *)site.task;
		*last = site;

		__u32 cost =
			write_sample(ctx, SLOT_OTHER, slot, waker->flags & WIRE_WAKER_RECORDED);
		charge_rate(cpu, cost, blocked_ns);
		cpu->last_waker_id = cost ? waker->id : 0;
	}
	cpu->last_wake_ns = bpf_ktime_get_ns();
	return cpu->last_waker_id;
}

static __always_inline void on_waking(bool typed, void *ctx, struct task_struct *task)
{
	struct thread *thread = thread_find(typed, task);

	if (!typed && settings.adopt_at_switch && !thread)
		thread = thread_adopt_old(typed, task);
	if (!thread)
		return;

	struct task_struct *current = current_task(typed);
	__u64 left_ns = thread->left_ns;
	if (current == task || (left_ns && thread->state == WIRE_PREEMPTED))
		return;

	/* With no left_ns it may be just about to switch out, so the wake is noted all the same. */
	__u64 now = bpf_ktime_get_ns();
	thread->woken_ns = now;
	waker_note(typed, current, &thread->waker, &thread->outside_waker);
	if (seems_in_interrupt(typed, ctx, current))
		thread->waker.flags =
			(thread->waker.flags & ~WIRE_WAKER_IS_EXITING) | WIRE_WAKER_IN_INTERRUPT;
	if (!left_ns || now <= left_ns ||
	    !(thread->timed_out || strata_will_write(&thread->strata, now - left_ns) ||
	      is_unusual(thread->usual_blocked_ns, now - left_ns, settings.threshold_ns)) ||
	    stopped_ns)
		return;

	struct slot *slot = this_cpu_slot(SLOT_OTHER);
	if (!slot)
		return;
	record_begin(&slot->record, WIRE_WAKER, now, thread->pid, thread->tid);
	slot->record.waker = thread->waker;

	/* Were `thread` kept, the verifier would read the write once for each map that it can be
	 * in. */
	__u64 id = waker_write(ctx, slot, now - left_ns);
	if ((thread = thread_find(typed, task)))
		thread->waker.id = id;
}
