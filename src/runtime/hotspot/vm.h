/* A process, how to read it, and what has been made of its memory. */
#pragma once

#include "runtime/hotspot/layout.h"

/* Zeroed, with a pid and a layout, is ready. */
struct vm {
	struct target_memory memory;
	struct vm_layout layout;
	struct table names;	     /* of methods and files, interned */
	struct table methods, blobs; /* answers, which grow stale as the memory's pages do */
};

/* NULL where memory ran out. */
const char *vm_intern(struct vm *vm, const char *name);
/* Copies out a fresh answer, if there is one. */
bool vm_recall(const struct vm *vm, const struct table *answers, uint64_t key, uint64_t detail,
	       void *out, size_t size);
void vm_remember(struct table *answers, uint64_t key, uint64_t detail, const void *answer,
		 size_t size);
/* Starts afresh if it has grown too large. All names are then void. */
void vm_trim(struct vm *vm);
void vm_release(struct vm *vm);
