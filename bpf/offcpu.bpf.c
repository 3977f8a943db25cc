// SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause)
/* The hooks. The loader picks those that the kernel can run; docs/architecture.md has the why. */
#include "births.h"
#include "capture.h"
#include "commands.h"
#include "kills.h"
#include "listing.h"

char program_license[] SEC("license") = "Dual BSD/GPL";

/* It may be attached twice: a kernel that has preempted one of the two skips only that one. */
static __always_inline void on_exec(bool typed, void *ctx, enum slot_kind kind,
				    struct task_struct *task)
{
	struct thread *thread = thread_find(typed, task);
	struct slot *slot = this_cpu_slot(kind);

	if (!thread && settings.command_pid && task_visible_tid(task) == settings.command_pid)
		thread = thread_adopt(typed, task, 0, 0);
	if (!thread || !slot || thread->exec_id == FIELD(typed, task, self_exec_id))
		return;
	thread->exec_id = FIELD(typed, task, self_exec_id);
	count_unseen_execs(thread, thread->exec_id - 1);
	thread->counted_execs = thread->exec_id;
	thread->tid = thread->pid; /* a thread that execs takes its leader's id */
	if (stopped_ns || !thread_is_recorded_here(typed, thread, task))
		return;
	record_begin(&slot->record, WIRE_FACT, bpf_ktime_get_ns(), thread->pid, thread->tid);
	command_write(ctx, slot_id(kind), slot);
}

static __always_inline void on_tick(bool typed, void *ctx)
{
	struct task_struct *task = current_task(typed);
	struct thread *thread = thread_find(typed, task);
	struct slot *slot = this_cpu_slot(SLOT_OTHER);

	if (!thread || !slot || stopped_ns || !thread_is_recorded_here(typed, thread, task))
		return;
	record_begin(&slot->record, WIRE_TICK, bpf_ktime_get_ns(), thread->pid, thread->tid);
	slot->record.tick_ns = settings.tick_ns;
	slot->task = task;
	if (!write_sample(ctx, SLOT_OTHER, slot, true))
		count_lost(settings.tick_ns);
}

static __always_inline void on_seed(bool typed, struct task_struct *task)
{
	if (task && !thread_find(typed, task))
		thread_adopt_old(typed, task);
}

static __always_inline void on_list(bool typed, struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;

	if (!task || !list_thread(typed, task))
		return;
	if (listed.thread.record.wait.begin_ns) {
		long size = bpf_get_task_stack(task, listed.thread.kernel_frames,
					       sizeof(listed.thread.kernel_frames), 0);

		listed.thread.record.kernel_size = size > 0 ? size : 0;

		/* The walk leaves out the scheduler's functions, and the kernel's locks are among
		 * them. */
		__u64 callee = size > 0 ? callee_before(listed.thread.kernel_frames[0]) : 0;
		listed.thread.leaf_frame = callee ? callee + 1 : 0;
	}

	__u64 size = sizeof(listed.thread) + listed.thread.record.sections_size;
	OPAQUE(size);
	if (size <= sizeof(listed))
		bpf_seq_write(ctx->meta->seq, &listed, size);
}

#define TASK_ARGUMENT(n) ((struct task_struct *)ctx[n])

/* src/record/bpf/sections.h says why the sections are our own. */
#define HOOK(section, name, context_type, body)           \
	SEC("offcpu_" section) int name(context_type ctx) \
	{                                                 \
		body;                                     \
		return 0;                                 \
	}

#define BOTH_FORMS(typed_section, plain_section, name, context_type, handler, ...)  \
	HOOK(typed_section, name##_typed, context_type, handler(true, __VA_ARGS__)) \
	HOOK(plain_section, name##_plain, context_type, handler(false, __VA_ARGS__))
#define TRACEPOINT(event, name, ...) \
	BOTH_FORMS("tp_btf/" event, "raw_tp/" event, name, __u64 *, __VA_ARGS__)
#define PROGRAM(section, ...) BOTH_FORMS(section, section, __VA_ARGS__)

TRACEPOINT("sched_switch", switch, on_switch, false, ctx, ctx[0], TASK_ARGUMENT(1),
	   TASK_ARGUMENT(2))
TRACEPOINT("sched_switch", only_switch, on_switch, true, ctx, ctx[0], TASK_ARGUMENT(1),
	   TASK_ARGUMENT(2))
TRACEPOINT("sched_waking", waking, on_waking, ctx, TASK_ARGUMENT(0))
TRACEPOINT("task_newtask", new_task, on_new_task, TASK_ARGUMENT(0))
TRACEPOINT("sched_wakeup_new", first_wake, on_new_task, TASK_ARGUMENT(0))
TRACEPOINT("signal_generate", signal, on_signal, ctx, ctx[0], TASK_ARGUMENT(2), ctx[4])
TRACEPOINT("sched_process_exec", exec, on_exec, ctx, SLOT_EXEC, TASK_ARGUMENT(0))
TRACEPOINT("sched_process_exec", exec_again, on_exec, ctx, SLOT_SKIPPED_EXEC, TASK_ARGUMENT(0))

PROGRAM("raw_tp/sched_exit_tp", exit_tp, __u64 *, on_resume, ctx, ctx[0])
PROGRAM("fentry/finish_task_switch", fentry, void *, on_resume, ctx, true)
PROGRAM("kprobe", kprobe, void *, on_resume, ctx, true)

PROGRAM("perf_event", tick, void *, on_tick, ctx)
PROGRAM("iter/task", seed, struct bpf_iter__task *, on_seed, ctx->task)
PROGRAM("iter/task", list, struct bpf_iter__task *, on_list, ctx)

/* The recorder runs the last two itself. This one stands in for the iterator without BTF. */
SEC("raw_tp")
int list_one(__u64 *ctx)
{
	return list_thread(false, TASK_ARGUMENT(0));
}

/* Learns from the recorder's own task what no type says. Gives 0 where it cannot. */
SEC("raw_tp")
int learn_layout(void *ctx __attribute__((unused)))
{
	struct task_struct *task = current_task(false);
	struct pid *pid = BPF_CORE_READ(task, thread_pid);

	pid_level = BPF_CORE_READ(pid, level);
	pid_namespace = (__u64)BPF_CORE_READ(pid_at_level(pid, pid_level), ns);

	/* The kernel stack has 16 to 64 KiB, and FRED leaves a gap above the registers. */
	for (int i = 0; i < 6; i++) {
		regs_offset = (16384 << i / 2) - i % 2 * 16 - bpf_core_type_size(struct pt_regs);
		if (syscall_number(user_regs_of(task)) == SYSCALL_BPF)
			return 1;
	}
	return 0;
}
