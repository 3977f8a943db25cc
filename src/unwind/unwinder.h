/* Walks a copy of a user stack. A frame that cannot be proved ends the walk; none is guessed. */
#pragma once

#include "locate/locator.h"
#include "unwind/arch.h"

#define UNWIND_MAX_FRAMES 4096

struct unwind_input;
struct unwound_stack;

/*
 * A runtime's way through code that it generated. The last frame of `stack` is in such code, and
 * has these registers. It adds that frame's generated callers, and gives the registers of the first
 * caller in a file, with no pc where it found none. False, with nothing changed, for other code.
 */
struct jit_walker {
	bool (*walk)(void *context, const struct unwind_input *input, struct registers *registers,
		     struct unwound_stack *stack);
	void *context;
};

struct unwind_input {
	const struct arch *arch;
	struct process *process; /* may be NULL */
	struct registers registers;
	struct stack_dump dump;
	uint64_t goroutine_pc; /* where the second dump is a goroutine's stack; else 0 */
	/* The kernel's walk of the frame pointers, from the sampled address on. May be empty. */
	const uint64_t *kernel_walk;
	size_t kernel_walk_depth;
	struct jit_walker jit; /* may be zeroed */
};

struct unwound_stack {
	bool whole;
	size_t depth;
	/* Leaf first. Each of the others, less one, is an address in its function. */
	uint64_t frames[UNWIND_MAX_FRAMES];
	/* A frame's variables lie between its own and the next one's. 0 where it is not known. */
	uint64_t stack_pointers[UNWIND_MAX_FRAMES];
};

/* False where there is no room. */
static inline bool unwound_stack_add(struct unwound_stack *stack, uint64_t address, uint64_t sp)
{
	if (stack->depth == UNWIND_MAX_FRAMES)
		return false;
	stack->frames[stack->depth] = address;
	stack->stack_pointers[stack->depth++] = sp;
	return true;
}

struct unwinder;

/* Borrows both. */
struct error *unwinder_new(struct machine *machine, struct locator *locator, struct unwinder **out);
void unwinder_free(struct unwinder *unwinder);
void unwinder_run(struct unwinder *unwinder, const struct unwind_input *input,
		  struct unwound_stack *out);

DEFINE_CLEANUP(struct unwinder *, unwinder_free)
