/* A process, how to read it, and what has been made of its memory. */
#pragma once

#include "runtime/hotspot/layout.h"

#define MAX_PAST_ERAS 64

/* A time in which no class was unloaded, so that no method took the address of another. */
struct era {
	uint64_t from_ns, until_ns;
	struct table methods; /* answers */
};

/* Zeroed, with a pid and a layout, is ready. */
struct vm {
	struct target_memory memory;
	struct vm_layout layout;
	struct table names;	   /* of methods and files, interned */
	struct table blobs;	   /* answers, which grow stale as the memory's pages do */
	uint64_t begin_ns, end_ns; /* of the wait that is asked about */
	uint64_t unload_counter;   /* its address, once it is found */
	uint64_t unloaded;
	bool may_redefine;
	struct era era, past_eras[MAX_PAST_ERAS];
	size_t era_count; /* of past ones; it goes round the array */
};

/* Confirms what was read since the last call. False where classes were unloaded meanwhile. */
bool vm_check_era(struct vm *vm);
/* Comes before any question about the stack of that time. */
void vm_turn_to(struct vm *vm, uint64_t begin_ns, uint64_t end_ns);
/* Whether classes were unloaded since then. */
static inline bool vm_has_moved_on(const struct vm *vm)
{
	return vm->end_ns < vm->era.from_ns;
}

/* NULL where memory ran out. */
const char *vm_intern(struct vm *vm, const char *name);
/* These copy out an answer, if there is one that still holds. */
bool vm_recall_blob(const struct vm *vm, uint64_t pc, void *out, size_t size);
bool vm_recall_method(const struct vm *vm, uint64_t method, uint64_t detail, void *out,
		      size_t size);
/* The same among the methods that were read in an era of the wait's. */
bool vm_recall_past(const struct vm *vm, uint64_t key, uint64_t detail, void *out, size_t size);
void vm_remember(struct table *answers, uint64_t key, uint64_t detail, const void *answer,
		 size_t size);
/* Starts afresh if it has grown too large. All names are then void. */
void vm_trim(struct vm *vm);
void vm_release(struct vm *vm);
