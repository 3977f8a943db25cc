/*
 * Copies a thread's older frames, where a dump from its stack pointer up cannot reach them.
 * Functions with loops are not static, so that the verifier walks each only once.
 */
#pragma once

#include <offcpu_wire_second_stack.h>

#include "sections.h"

#define MAX_SIGNAL_FRAME_STEPS 256

struct task_struct___signal_stack {
	unsigned long sas_ss_sp, sas_ss_size;
} RELOCATED;

/* These words of a goroutine, and a machine's first, have stayed in place since Go 1.4. */
struct goroutine_head {
	__u64 stack_low, stack_high, unused[4], machine, saved_sp, saved_pc;
};

/* The machine's word for the goroutine that it runs moves with each release, within these. */
#define MACHINE_CURRENT_FIRST 176
#define MACHINE_CURRENT_LAST 208

#if defined(__TARGET_ARCH_x86)
#define GOROUTINE_IN_TLS (-8)
/* The word in a signal's frame that names its stack: from the top at least, and to the saved sp. */
#define SIGNAL_FRAME_ALIGNMENT 64
#define SIGNAL_STACK_FROM_TOP 944
#define SIGNAL_STACK_TO_SP 144
#else
#define GOROUTINE_IN_TLS 16
#define REG_GOROUTINE 28 /* without cgo, it is nowhere else */
#define SIGNAL_FRAME_ALIGNMENT 16
#define SIGNAL_STACK_FROM_TOP 4560
#define SIGNAL_STACK_TO_SP 416
#endif

static __always_inline __u64 user_word(__u64 address)
{
	__u64 word = 0;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

/* The stack pointer that a signal interrupted. Its frame is below vector registers of any size. */
__noinline __u64 find_interrupted_sp(__u64 stack, __u64 size)
{
	__u64 at = ((stack + size) & -SIGNAL_FRAME_ALIGNMENT) - SIGNAL_STACK_FROM_TOP;

	for (int i = 0; i < MAX_SIGNAL_FRAME_STEPS; i++, at -= SIGNAL_FRAME_ALIGNMENT)
		if (user_word(at) == stack)
			return user_word(at + SIGNAL_STACK_TO_SP);
	return 0;
}

/* How much can be read next to an address, upward or downward, before a page is absent. */
__noinline __u64 count_present_bytes(__u64 from, __u64 size, int downward)
{
	__u64 done = 0;
	char byte;

	for (int i = 0; i <= 2 * WIRE_SECOND_STACK_SIZE / PAGE_STEP && done < size; i++) {
		__u64 at = downward ? from - done - 1 : from + done;

		if (bpf_probe_read_user(&byte, 1, (void *)at))
			break;
		done += downward ? at % PAGE_STEP + 1 : PAGE_STEP - at % PAGE_STEP;
	}
	return done < size ? done : size;
}

/* A goroutine proves itself by holding the stack pointer. */
static __always_inline bool read_goroutine(__u64 address, __u64 sp, struct goroutine_head *out)
{
	return address && !bpf_probe_read_user(out, sizeof(*out), (void *)address) &&
	       out->stack_low <= sp && sp < out->stack_high && out->machine;
}

/* Go runs C, and much of its runtime, on the thread's own stack, while the goroutine waits. */
static __always_inline __u64 find_goroutine(struct task_struct *task, __u64 sp,
					    struct wire_second_stack *second)
{
	__u64 running = user_word(thread_pointer(task) + GOROUTINE_IN_TLS);
	struct goroutine_head head;
	bool found = read_goroutine(running, sp, &head);

#ifdef REG_GOROUTINE
	if (!found) {
		running = user_reg(user_regs_of(task), REG_GOROUTINE);
		found = read_goroutine(running, sp, &head);
	}
#endif
	if (!found || user_word(head.machine) != running)
		return 0;

	__u64 machine = head.machine;
	for (int at = MACHINE_CURRENT_FIRST; at <= MACHINE_CURRENT_LAST; at += 8) {
		if (!bpf_probe_read_user(&head, sizeof(head), (void *)user_word(machine + at)) &&
		    head.machine == machine && head.stack_low <= head.saved_sp &&
		    head.saved_sp < head.stack_high) {
			second->address = head.saved_sp;
			second->goroutine_pc = head.saved_pc;
			return head.stack_high - head.saved_sp;
		}
	}
	return 0;
}

/* Most stacks that are larger than a dump have one huge frame, and a few small ones above it. */
static __always_inline __u64 find_top(struct task_struct *task, __u64 sp,
				      struct wire_second_stack *second)
{
	__u64 to_main_top = BPF_CORE_READ(task, mm, start_stack) - sp;
	__u64 to_top = thread_pointer(task) - sp;

	if (to_top > LARGEST_THREAD_STACK || to_top > to_main_top)
		to_top = to_main_top;
	if (to_top <= WIRE_MAX_DUMP_SIZE || to_top > LARGEST_STACK ||
	    settings.max_dump_size < WIRE_MAX_DUMP_SIZE)
		return 0;

	__u64 size = count_present_bytes(sp + to_top, 2 * WIRE_SECOND_STACK_SIZE, true);
	second->address = sp + to_top - size;
	return size;
}

/* Begins the slot's fact, and gives the number of bytes to copy. */
__noinline __u64 find_second_stack(__u32 kind)
{
	struct slot *slot = this_cpu_slot(kind);
	if (!slot)
		return 0;

	struct task_struct *task = slot->task;
	struct wire_second_stack *second = fact_reserve(slot);
	__u64 sp = user_reg(user_regs_of(task), REG_SP), size;
	struct task_struct___signal_stack *alternate = (void *)task;
	__u64 signal_stack = BPF_CORE_READ(alternate, sas_ss_sp);
	__u64 signal_size = BPF_CORE_READ(alternate, sas_ss_size);

	*second = (struct wire_second_stack){ .thread_sp = sp };
	if (sp - signal_stack < signal_size) {
		second->address = find_interrupted_sp(signal_stack, signal_size);
		size = task_stack_in_use(task, second->address);
	} else if (!(size = find_goroutine(task, sp, second))) {
		return find_top(task, sp, second);
	}
	return count_present_bytes(second->address,
				   size < WIRE_SECOND_STACK_SIZE ? size : WIRE_SECOND_STACK_SIZE,
				   false);
}

static __always_inline void second_stack_capture(void *ctx, enum slot_kind kind)
{
	struct slot *slot = this_cpu_slot(kind);
	if (kind == SLOT_LISTING || !slot || !slot->task_is_current || !settings.max_dump_size)
		return;

	struct wire_second_stack *second = fact_reserve(slot);
	__u64 left = find_second_stack(kind);
	for (int i = 0; i < 2 && left; i++) {
		__u64 size = left < WIRE_SECOND_STACK_SIZE ? left : WIRE_SECOND_STACK_SIZE;

		OPAQUE(size);
		if (size > WIRE_SECOND_STACK_SIZE ||
		    bpf_probe_read_user(second + 1, size, (void *)second->address) ||
		    !fact_write(ctx, slot, WIRE_SECOND_STACK, sizeof(*second) + size))
			return;
		second->address += size;
		left -= size;
	}
}
