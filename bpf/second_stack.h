/* Copies a thread's older frames, where a dump from its stack pointer up cannot reach them. */
#pragma once

#include "sections.h"

static __always_inline bool read_thread(__u32 tid, __u64 address, void *out, __u32 size)
{
	OPAQUE(tid); /* else callers leave it out, and the verifier misses an argument */
	return !bpf_probe_read_user(out, size, (void *)address);
}

#define STACK_SEARCH_LOOP __noinline
#include <offcpu_second_stack.h>

#define REG_GOROUTINE_ARM64 28

struct task_struct___signal_stack {
	unsigned long sas_ss_sp, sas_ss_size;
} RELOCATED;

static __always_inline void read_stack_clues(struct task_struct *task,
					     struct wire_stack_clues *clues)
{
	struct task_struct___signal_stack *alternate = (void *)task;

	*clues = (struct wire_stack_clues){
		.sp = user_reg(user_regs_of(task), REG_SP),
		.thread_pointer = thread_pointer(task),
		.main_top = BPF_CORE_READ(task, mm, start_stack),
		.signal_stack = BPF_CORE_READ(alternate, sas_ss_sp),
		.signal_size = BPF_CORE_READ(alternate, sas_ss_size),
#ifdef __TARGET_ARCH_arm64
		.goroutine_register = user_reg(user_regs_of(task), REG_GOROUTINE_ARM64),
#endif
	};
}

/* For a task whose memory only the recorder can read. */
__noinline int add_stack_clues(__u32 id)
{
	struct slot *slot = slot_at(id);
	struct wire_stack_clues *clues = slot ? section_reserve(slot) : NULL;
	if (!clues)
		return 0;

	read_stack_clues(slot->task, clues);
	return section_commit(slot, WIRE_STACK_CLUES, sizeof(*clues));
}

/* Begins the slot's fact, and gives the number of bytes to copy. */
__noinline __u64 second_stack_begin(__u32 id)
{
	struct slot *slot = slot_at(id);
	struct wire_stack_clues clues;
	if (!slot)
		return 0;

	read_stack_clues(slot->task, &clues);
	return find_second_stack(0, &clues, fact_reserve(slot));
}

static __always_inline void second_stack_capture(void *ctx, __u32 id, struct slot *slot)
{
	struct wire_second_stack *second = fact_reserve(slot);
	__u64 left = second_stack_begin(id);

	/* For a loop whose count it cannot work out, the verifier reads the whole program again. */
#pragma unroll
	for (int i = 0; i < 2; i++) {
		__u64 size = left < WIRE_SECOND_STACK_SIZE ? left : WIRE_SECOND_STACK_SIZE;

		OPAQUE(size);
		if (!size || size > WIRE_SECOND_STACK_SIZE ||
		    !read_thread(0, second->address, second + 1, size) ||
		    !fact_write(ctx, id, slot, WIRE_SECOND_STACK, sizeof(*second) + size))
			return;
		second->address += size;
		left -= size;
	}
}
