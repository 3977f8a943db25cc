/* Facts that ride on the record in a slot, or go ahead of it in a record of their own. */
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

/* Until the slot's stacks are taken, their place holds a workspace and a record of one section. */
#define WORKSPACE_SIZE 8192
struct fact {
	struct wire_record record;
	struct wire_section section;
	__u8 bytes[WIRE_MAX_FACT_SIZE];
};
_Static_assert(WORKSPACE_SIZE + sizeof(struct fact) <= SLOT_MAX_DATA, "both fit");

static __always_inline struct fact *fact_of(struct slot *slot)
{
	return (struct fact *)(slot->data + WORKSPACE_SIZE);
}

/* Room for WIRE_MAX_FACT_SIZE bytes, not zeroed. */
static __always_inline void *fact_reserve(struct slot *slot)
{
	return fact_of(slot)->bytes;
}

/* Gives the size of the whole record. */
__noinline __u64 fact_finish(__u32 id, __u32 kind, __u32 size)
{
	struct slot *slot = slot_at(id);
	if (!slot)
		return 0;

	struct fact *fact = fact_of(slot);
	bpf_probe_read_kernel(&fact->record, sizeof(fact->record), &slot->record);
	record_empty(&fact->record, WIRE_FACT);
	fact->record.sections_size = WIRE_SECTION_SPAN(size);
	fact->section = (struct wire_section){ .kind = kind, .size = size };
	return sizeof(fact->record) + WIRE_SECTION_SPAN(size);
}

/* Writes a WIRE_FACT now, with the time and ids of the slot's record. False at a full ring. */
static __always_inline bool fact_write(void *ctx, __u32 id, struct slot *slot, __u32 kind,
				       __u32 size)
{
	__u64 whole = fact_finish(id, kind, size);

	return whole <= sizeof(struct fact) &&
	       !bpf_perf_event_output(ctx, &rings, BPF_F_CURRENT_CPU, fact_of(slot), whole);
}

/* For a fact that will not be sent again. */
static __always_inline void count_lost_fact(void)
{
	__sync_fetch_and_add(&loss.facts, 1);
}
