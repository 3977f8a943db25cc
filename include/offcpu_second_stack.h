/*
 * Finds a thread's older frames, where a dump from its stack pointer up cannot reach them. Both the
 * BPF program and the recorder compile this. Each first defines `read_thread`, and
 * STACK_SEARCH_LOOP for functions with loops, which the verifier walks only once if they are not
 * static.
 */
#pragma once

#include "offcpu_wire.h"
#include "offcpu_wire_second_stack.h"

#define STACK_SEARCH static inline __attribute__((always_inline))
#define SEARCH_PAGE 4096
#define MAX_SIGNAL_FRAME_STEPS 256
/* Farther from a stack pointer than these, an address is not the top of its stack. */
#define FARTHEST_MAIN_TOP (1ULL << 30)
#define FARTHEST_THREAD_TOP (64ULL << 20)

/* These words of a goroutine, and a machine's first, have stayed in place in every release. */
struct goroutine_start {
	__u64 stack_low, stack_high, unused[4], machine, saved_sp, saved_pc;
};

/* The machine's word for the goroutine that it runs moves with each release, within these. */
#define MACHINE_CURRENT_FIRST 176
#define MACHINE_CURRENT_LAST 208

#if defined(__TARGET_ARCH_x86) || defined(__x86_64__)
#define GOROUTINE_IN_TLS (-8)
/* The word in a signal's frame that names its stack: from the top at least, and to the saved sp. */
#define SIGNAL_FRAME_ALIGNMENT 64
#define SIGNAL_STACK_FROM_TOP 944
#define SIGNAL_STACK_TO_SP 144
#else
#define GOROUTINE_IN_TLS 16
#define SIGNAL_FRAME_ALIGNMENT 16
#define SIGNAL_STACK_FROM_TOP 4560
#define SIGNAL_STACK_TO_SP 416
#endif

STACK_SEARCH __u64 thread_word(__u32 tid, __u64 address)
{
	__u64 word;

	return read_thread(tid, address, &word, sizeof(word)) ? word : 0;
}

/* The stack pointer that a signal interrupted. Its frame is below vector registers of any size. */
STACK_SEARCH_LOOP __u64 find_interrupted_sp(__u32 tid, __u64 stack, __u64 size)
{
	__u64 at = ((stack + size) & -SIGNAL_FRAME_ALIGNMENT) - SIGNAL_STACK_FROM_TOP;

	for (int i = 0; i < MAX_SIGNAL_FRAME_STEPS; i++, at -= SIGNAL_FRAME_ALIGNMENT)
		if (thread_word(tid, at) == stack)
			return thread_word(tid, at + SIGNAL_STACK_TO_SP);
	return 0;
}

/* How much can be read next to an address, upward or downward, before a page is absent. */
STACK_SEARCH_LOOP __u64 count_present_bytes(__u32 tid, __u64 from, __u64 size, int downward)
{
	__u64 done = 0;
	char byte;

	for (int i = 0; i <= 2 * WIRE_SECOND_STACK_SIZE / SEARCH_PAGE && done < size; i++) {
		__u64 at = downward ? from - done - 1 : from + done;

		if (!read_thread(tid, at, &byte, 1))
			break;
		done += downward ? at % SEARCH_PAGE + 1 : SEARCH_PAGE - at % SEARCH_PAGE;
	}
	return done < size ? done : size;
}

/* The machine whose own stack this is, or 0. A goroutine proves itself by holding the pointer. */
STACK_SEARCH_LOOP __u64 find_machine(__u32 tid, __u64 running, __u64 sp)
{
	struct goroutine_start start;

	if (!running || !read_thread(tid, running, &start, sizeof(start)) || sp < start.stack_low ||
	    sp >= start.stack_high)
		return 0;
	return thread_word(tid, start.machine) == running ? start.machine : 0;
}

/* Go runs C, and much of its runtime, on the thread's own stack, while the goroutine waits. */
STACK_SEARCH __u64 find_goroutine(__u32 tid, const struct wire_stack_clues *clues,
				  struct wire_second_stack *second)
{
	__u64 in_tls = thread_word(tid, clues->thread_pointer + GOROUTINE_IN_TLS);
	__u64 machine = find_machine(tid, in_tls, clues->sp)
				?: find_machine(tid, clues->goroutine_register, clues->sp);
	struct goroutine_start start;

	for (int at = MACHINE_CURRENT_FIRST; machine && at <= MACHINE_CURRENT_LAST; at += 8) {
		if (read_thread(tid, thread_word(tid, machine + at), &start, sizeof(start)) &&
		    start.machine == machine && start.stack_low <= start.saved_sp &&
		    start.saved_sp < start.stack_high) {
			second->address = start.saved_sp;
			second->goroutine_pc = start.saved_pc;
			return start.stack_high - start.saved_sp;
		}
	}
	return 0;
}

/* 0 where it is not known. C libraries put a thread's own data above its stack. */
STACK_SEARCH __u64 distance_to_top(const struct wire_stack_clues *clues, __u64 sp)
{
	__u64 to_main = clues->main_top - sp, to_thread = clues->thread_pointer - sp;

	if (to_thread < to_main && to_thread <= FARTHEST_THREAD_TOP)
		return to_thread;
	return to_main <= FARTHEST_MAIN_TOP ? to_main : 0;
}

/* Fills in `second`, and gives the number of bytes to copy from its address, often 0. */
STACK_SEARCH __u64 find_second_stack(__u32 tid, const struct wire_stack_clues *clues,
				     struct wire_second_stack *second)
{
	__u64 size;

	*second = (struct wire_second_stack){ .thread_sp = clues->sp };
	if (clues->sp - clues->signal_stack < clues->signal_size) {
		second->address = find_interrupted_sp(tid, clues->signal_stack, clues->signal_size);
		size = distance_to_top(clues, second->address) ?: WIRE_SECOND_STACK_SIZE;
	} else {
		size = find_goroutine(tid, clues, second);
	}
	if (size)
		return count_present_bytes(
			tid, second->address,
			size < WIRE_SECOND_STACK_SIZE ? size : WIRE_SECOND_STACK_SIZE, 0);

	/* Most stacks that are larger than a dump have one huge frame, and a few small ones above.
	 */
	__u64 to_top = distance_to_top(clues, clues->sp);
	if (to_top <= WIRE_MAX_DUMP_SIZE)
		return 0;
	size = count_present_bytes(tid, clues->sp + to_top, 2 * WIRE_SECOND_STACK_SIZE, 1);
	second->address = clues->sp + to_top - size;
	return size;
}
