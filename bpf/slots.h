/*
 * Where a record is put together.
 *
 * The verifier reads a static function anew for each call, and for each state that it is called in,
 * but a global one only once. So most work is in global functions. On older kernels those take no
 * pointer, so they take a slot's id, and keep in the slot what they share.
 */
#pragma once

#include "kernel.h"
#include "offcpu_wire.h"

#define PAGE_STEP 4096

/* Hooks that can interrupt each other build their records in different slots. */
enum slot_kind {
	SLOT_WAIT,
	SLOT_OTHER, /* with interrupts off */
	SLOT_EXEC,
	SLOT_SKIPPED_EXEC,
	SLOT_KINDS
};
_Static_assert(SLOT_KINDS == WIRE_SLOTS_PER_CPU, "each kind has a slot");

/* The id of the one slot that is no CPU's. */
#define LISTING_SLOT 0

#define SLOT_MAX_STACKS ((WIRE_MAX_KERNEL_FRAMES + WIRE_MAX_USER_FRAMES + WIRE_MAX_REGS) * 8)
#define SLOT_MAX_HEAD (SLOT_MAX_STACKS + WIRE_MAX_SECTIONS_SIZE)
#define SLOT_MAX_DATA (SLOT_MAX_HEAD + WIRE_PART_SIZE)

_Static_assert(sizeof(struct wire_record) + SLOT_MAX_DATA + 16 < 65536, "a perf record holds it");

/* One instruction reaches only the first 32 KiB, so what has fixed places comes first. */
struct slot {
	/* Whose sections are being gathered. Only the current task's user memory can be read. */
	struct task_struct *task;
	__u32 task_is_current;
	__u32 spares_user_stack; /* unless a section needs it. Only ever set in a SLOT_WAIT. */
	struct wire_record record;
	/* The verifier cannot see that the last step of a copy is short. */
	__u8 data[SLOT_MAX_DATA + PAGE_STEP];
	__u8 sections[WIRE_MAX_SECTIONS_SIZE + sizeof(struct wire_section) + WIRE_MAX_SECTION_SIZE];
};

/* Not a per-CPU array, whose values cannot be this large. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct slot));
} slots SEC(".maps");

static __always_inline __u32 slot_id(enum slot_kind kind)
{
	return 1 + bpf_get_smp_processor_id() * SLOT_KINDS + kind;
}

static __always_inline enum slot_kind slot_kind_of(__u32 id)
{
	return (id - 1) % SLOT_KINDS;
}

static __always_inline struct slot *slot_at(__u32 id)
{
	return bpf_map_lookup_elem(&slots, &id);
}

static __always_inline struct slot *this_cpu_slot(enum slot_kind kind)
{
	return slot_at(slot_id(kind));
}
