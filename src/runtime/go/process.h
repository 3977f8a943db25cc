/*
 * A Go process, as its observer reads it. A stripped binary names no variable and no field, and
 * fields move with each release. So each thing is looked for, and known by a pointer back to it.
 */
#pragma once

#include "objfile/go_table.h"
#include "runtime/interface/target_memory.h"

#define GO_WORD 8
#define GO_SLICE_WORDS 3

/* The runtime's functions that tell what a goroutine is doing. */
enum landmark {
	LANDMARK_PARK,
	LANDMARK_POLL,	     /* where a thread waits for descriptors and timers */
	LANDMARK_AWAIT_POLL, /* where a goroutine waits for a descriptor */
	LANDMARK_AWAIT_NOTE, /* as good as parked, though it holds a thread */
	LANDMARK_EXIT, /* the root of each stack, and all of one that is kept for calls from C */
	LANDMARK_RUN_TEST,
	LANDMARK_COUNT,
};

/* Addresses as linked. */
struct go_program {
	struct go_range landmarks[LANDMARK_COUNT];
	struct go_range variables; /* .bss */
};

struct go_slice {
	uint64_t items, count, capacity;
};

/* Zeroed but for the first three is ready. */
struct go_process {
	struct target_memory memory;
	struct go_program program;
	uint64_t bias;
	/* These are 0 until they are found. */
	uint64_t goroutines, processors; /* the addresses of their slices */
	uint64_t timers_offset;		 /* of a slice in each processor */
};

static inline bool go_is_at(const struct go_process *process, enum landmark landmark, uint64_t pc)
{
	struct go_range range = process->program.landmarks[landmark];

	return pc - process->bias - range.start < range.end - range.start;
}

static inline bool go_slice_is_sound(struct go_slice slice, uint64_t max_count)
{
	return slice.items && slice.items % GO_WORD == 0 && slice.count &&
	       slice.count <= slice.capacity && slice.capacity <= max_count;
}

static inline uint64_t go_slice_item(struct go_process *process, struct go_slice slice, uint64_t i)
{
	return target_u64(&process->memory, slice.items + i * GO_WORD);
}

/* The address of the longest slice among the variables that passes the test, or 0. */
uint64_t go_find_slice(struct go_process *process, uint64_t max_count,
		       bool (*test)(struct go_process *process, struct go_slice slice));
