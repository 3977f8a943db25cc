/* What is particular to each architecture, on the kernel's side. */
#pragma once

#include "maps.h"

/* The registers that the task entered the kernel with. */
static __always_inline struct pt_regs *user_regs_of(struct task_struct *task)
{
	return (struct pt_regs *)((__u64)BPF_CORE_READ(task, stack) + regs_offset);
}

static __always_inline __u64 user_reg(const struct pt_regs *regs, int index)
{
	__u64 value = 0;

	bpf_probe_read_kernel(&value, sizeof(value), (const __u64 *)regs + index);
	return value;
}

/* A hook's arguments are on the kernel's stack, and an interrupt has a stack of its own. */
static __always_inline bool is_off_task_stack(bool typed, void *ctx, struct task_struct *current)
{
	return (__u64)untyped(ctx) - (__u64)untyped(FIELD(typed, current, stack)) >= regs_offset;
}

/* In a 32-bit program of either architecture. */
#define SYSCALL_EXIT_32 1

#if defined(__TARGET_ARCH_x86)

#define REG_COUNT 21
#define REG_IP 16
#define REG_SP 19
#define SYSCALL_BPF 321
#define SYSCALL_EXIT 60

enum bpf_func_id___regs {
	BPF_FUNC_task_pt_regs___regs
};

static __always_inline long syscall_number(struct pt_regs *regs)
{
	return (long)BPF_CORE_READ(regs, orig_ax);
}

static __always_inline __u64 thread_pointer(struct task_struct *task)
{
	return BPF_CORE_READ(task, thread.fsbase);
}

/*
 * The preempt count is out of reach where data symbols are not in kallsyms. But an interrupt of the
 * kernel runs on a stack of its own, and one of user code leaves no system call number.
 */
static __always_inline bool seems_in_interrupt(bool typed, void *ctx, struct task_struct *current)
{
	if (is_off_task_stack(typed, ctx, current))
		return true;
	if (FIELD(typed, current, flags) & (PF_KTHREAD | PF_IO_WORKER))
		return false;
	if (typed &&
	    bpf_core_enum_value_exists(enum bpf_func_id___regs, BPF_FUNC_task_pt_regs___regs))
		return (long)((struct pt_regs *)bpf_task_pt_regs(current))->orig_ax < 0;
	return syscall_number(untyped(FIELD(typed, current, stack)) + regs_offset) < 0;
}

/* Where the direct call before a return address went, or 0. */
static __always_inline __u64 callee_before(__u64 return_address)
{
	struct __attribute__((packed)) {
		__u8 opcode;
		__s32 distance;
	} call = { 0 };

	bpf_probe_read_kernel(&call, sizeof(call), (void *)(return_address - sizeof(call)));
	return call.opcode == 0xe8 ? return_address + call.distance : 0;
}

#elif defined(__TARGET_ARCH_arm64)

#define REG_COUNT 34
#define REG_SP 31
#define REG_IP 32
#define SYSCALL_BPF 280
#define SYSCALL_EXIT 93
/* In the preempt count. The bits of a hard interrupt are not the same in all kernels. */
#define SERVING_SOFT_INTERRUPT 0x100

static __always_inline long syscall_number(struct pt_regs *regs)
{
	return BPF_CORE_READ(regs, syscallno);
}

static __always_inline __u64 thread_pointer(struct task_struct *task)
{
	return BPF_CORE_READ(task, thread.uw.tp_value);
}

static __always_inline bool seems_in_interrupt(bool typed, void *ctx, struct task_struct *current)
{
	return FIELD(typed, current, thread_info.preempt_count) & SERVING_SOFT_INTERRUPT ||
	       is_off_task_stack(typed, ctx, current);
}

static __always_inline __u64 callee_before(__u64 return_address)
{
	__u32 call = 0; /* BL: 6 bits of opcode, and the distance in words */

	bpf_probe_read_kernel(&call, sizeof(call), (void *)(return_address - 4));
	return call >> 26 == 0x25 ? return_address - 4 + ((__s64)((__u64)call << 38) >> 36) : 0;
}

#else
#error "offcpu-rec records on x86-64 and arm64"
#endif
