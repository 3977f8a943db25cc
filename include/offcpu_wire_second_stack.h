/* A copy of the stack that a thread has left for another, or of the top of a very large one. */
#pragma once

#include <linux/types.h>

enum wire_second_stack_section {
	WIRE_SECOND_STACK = 0x400,
	WIRE_STACK_CLUES, /* of an open wait, whose memory only the recorder can read */
};

/* A record may have two, where one cannot hold it all. */
#define WIRE_SECOND_STACK_SIZE (30 * 1024)

/* Is followed by the bytes. */
struct wire_second_stack {
	__u64 thread_sp; /* with the time, it says whose this is */
	__u64 address;
	__u64 goroutine_pc; /* where a goroutine, whose stack pointer is `address`, will go on */
};

/* What the kernel knows of a thread's stacks. */
struct wire_stack_clues {
	__u64 sp, thread_pointer, main_top;
	__u64 signal_stack, signal_size;
	__u64 goroutine_register; /* arm64 has one */
};
