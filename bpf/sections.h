/*
 * Typed sections: facts that ride on the record in a slot, or go ahead of it in a record of their
 * own. A slot is named by a number, since on older kernels a global function takes no pointer.
 */
#pragma once

#include "task.h"

static __always_inline void record_empty(struct wire_record *record, enum wire_kind kind)
{
	record->dump_size = 0;
	record->kernel_size = record->user_size = record->regs_size = record->sections_size = 0;
	record->kind = kind;
	record->dump_lost = record->dump_has_holes = false;
}

/* Room for WIRE_MAX_SECTION_SIZE bytes, not zeroed, or NULL. Nothing is added until the commit. */
static __always_inline void *section_reserve(struct slot *slot)
{
	__u64 at = slot->record.sections_size;

	OPAQUE(at);
	if (at >= WIRE_MAX_SECTIONS_SIZE)
		return NULL;
	return slot->sections + (at & ~7ULL) + sizeof(struct wire_section);
}

/* False where the record has no room left for it. */
static __always_inline bool section_commit(struct slot *slot, __u16 kind, __u64 size)
{
	struct wire_section *section = section_reserve(slot);
	__u64 end = slot->record.sections_size + WIRE_SECTION_SPAN(size);

	if (!section || size > WIRE_MAX_SECTION_SIZE || end > WIRE_MAX_SECTIONS_SIZE)
		return false;
	section[-1] = (struct wire_section){ .kind = kind, .size = size };
	slot->record.sections_size = end;
	return true;
}

/* Until the slot's stacks are taken, their place is free for a record of one section. */
struct fact {
	struct wire_record record;
	struct wire_section section;
	__u8 bytes[WIRE_MAX_FACT_SIZE];
};
_Static_assert(sizeof(struct fact) <= SLOT_MAX_DATA, "a fact fits");

/* Room for WIRE_MAX_FACT_SIZE bytes, not zeroed. */
static __always_inline void *fact_reserve(struct slot *slot)
{
	return ((struct fact *)slot->data)->bytes;
}

/* Writes a WIRE_FACT now, with the time and ids of the slot's record. False at a full ring. */
static __noinline UNUSED bool fact_write(void *ctx, struct slot *slot, __u16 kind, __u64 size)
{
	struct fact *fact = (struct fact *)slot->data;
	__u64 span = WIRE_SECTION_SPAN(size);

	/* As one call, since the verifier reads this function anew for each of its callers. */
	bpf_probe_read_kernel(&fact->record, sizeof(fact->record), &slot->record);
	record_empty(&fact->record, WIRE_FACT);
	fact->record.sections_size = span;
	fact->section = (struct wire_section){ .kind = kind, .size = size };
	OPAQUE(span);
	return span <= WIRE_SECTION_SPAN(WIRE_MAX_FACT_SIZE) &&
	       !bpf_perf_event_output(ctx, &rings, BPF_F_CURRENT_CPU, fact,
				      sizeof(fact->record) + span);
}

/* For a fact that will not be sent again. */
static __always_inline void count_lost_fact(void)
{
	__sync_fetch_and_add(&loss.facts, 1);
}
