/*
 * Walks a run of Java frames in the copy of a stack. Compiled methods keep no frame pointer, but
 * each has a frame of one size. A frame is given only if it, or one further out, has proved itself.
 */
#pragma once

#include "runtime/hotspot/method.h"
#include "unwind/arch.h"

#define JAVA_MAX_FRAMES 1024

struct java_stack {
	size_t depth;
	/* Innermost first. Methods that were inlined have the place of the one that holds them. */
	struct java_frame frames[JAVA_MAX_FRAMES];
	struct java_place {
		uint64_t pc, sp;
		bool is_inlined;
	} places[JAVA_MAX_FRAMES];
	const char *stub; /* the name of the code that the walk began in, where that is no method */
	/* Of the stub through which native code called in; 0 where the walk ended before that. */
	uint64_t entry_fp;
};

struct java_walk_start {
	const struct arch *arch;
	struct stack_dump dump;
	struct registers registers;
	bool after_call; /* else it was interrupted, at any instruction */
};

void java_stack_walk(struct vm *vm, const struct java_walk_start *start, struct java_stack *out);
