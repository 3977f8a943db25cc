/* Walks a copy of a user stack. A frame that cannot be proved ends the walk; none is guessed. */
#pragma once

#include "locate/locator.h"
#include "unwind/arch.h"

#define UNWIND_MAX_FRAMES 4096

struct unwind_input {
	const struct arch *arch;
	struct process *process; /* may be NULL */
	struct registers registers;
	struct stack_dump dump;
	/* The kernel's walk of the frame pointers, from the sampled address on. May be empty. */
	const uint64_t *kernel_walk;
	size_t kernel_walk_depth;
};

struct unwound_stack {
	bool whole;
	size_t depth;
	/* Leaf first. Each of the others, less one, is an address in its function. */
	uint64_t frames[UNWIND_MAX_FRAMES];
};

struct unwinder;

/* Borrows both. */
struct error *unwinder_new(struct machine *machine, struct locator *locator, struct unwinder **out);
void unwinder_free(struct unwinder *unwinder);
void unwinder_run(struct unwinder *unwinder, const struct unwind_input *input,
		  struct unwound_stack *out);

DEFINE_CLEANUP(struct unwinder *, unwinder_free)
