/* Names the global variable at an address, such as a lock. */
#pragma once

#include "locate/locator.h"

struct variable {
	const char *name;      /* demangled; NULL for none */
	uint64_t offset, size; /* of the address within it, and its own */
};

/* Set locator, and zero the rest. */
struct variables {
	struct locator *locator;
	struct table files; /* by index */
	struct buffer name;
};

/* An address on the heap or on a stack costs no symbols. The name lives until the next call. */
struct error *variables_find(struct variables *variables, const struct process *process,
			     uint64_t address, struct variable *out);
void variables_release(struct variables *variables);
