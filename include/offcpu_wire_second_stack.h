/* A copy of the stack that a thread has left for another, or of the top of a very large one. */
#pragma once

#include <linux/types.h>

#define WIRE_SECOND_STACK 0x400
/* A record may have two, where one cannot hold it all. */
#define WIRE_SECOND_STACK_SIZE (32 * 1024)

/* Is followed by the bytes. */
struct wire_second_stack {
	__u64 thread_sp; /* with the time, it says whose this is */
	__u64 address;
	__u64 goroutine_pc; /* where a goroutine, whose stack pointer is `address`, will go on */
};
