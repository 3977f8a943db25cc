/* The code that HotSpot has generated: its interpreter, its stubs and compiled methods. */
#pragma once

#include "runtime/hotspot/method.h"

enum blob_kind {
	BLOB_STUB,
	BLOB_INTERPRETER,
	BLOB_COMPILED_METHOD,
	BLOB_NATIVE_METHOD, /* the wrapper around one */
};

struct code_blob {
	enum blob_kind kind;
	uint64_t address, code;
	uint64_t frame_size;	 /* in bytes, with the return address; 0 where it has none fixed */
	uint64_t frame_complete; /* the address from which the frame has that size */
	char name[64];
};

bool code_blob_find(struct vm *vm, uint64_t pc, struct code_blob *out);

/* These are for a method's blob. */
uint64_t code_blob_method(struct vm *vm, const struct code_blob *blob);
/*
 * A frame whose code was thrown away returns to a handler. Then this gives the place, from its
 * stack pointer, of the true return address.
 */
bool code_blob_is_deoptimized(struct vm *vm, const struct code_blob *blob, uint64_t pc,
			      uint64_t *place);
/*
 * The methods that the compiler noted at just this address, innermost first, as it does at each
 * call. Gives their number.
 */
size_t code_blob_frames(struct vm *vm, const struct code_blob *blob, uint64_t pc,
			struct java_frame *out, size_t max);
