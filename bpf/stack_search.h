/*
 * What a poll watches and what a fault is on are kept only on the task's kernel stack. Each is
 * found there by pointers that prove it, which works for a task that still sleeps, and in any ABI.
 */
#pragma once

#include "paths.h"

#define WORDS_PER_STEP 16

/* An earlier poll's may lie there too, but its entries are in no list. */
static __always_inline bool is_live_poll(struct poll_wqueues___files *poll)
{
	struct poll_table_entry___files *first = ADDRESS_OF(poll, inline_entries);

	return BPF_CORE_READ(first, wait.private) == poll &&
	       BPF_CORE_READ(first, wait.entry.next, prev) == ADDRESS_OF(first, wait.entry);
}

static __always_inline bool is_fault_in(struct vm_fault___files *fault, struct mm_struct *mm)
{
	struct vm_area_struct___files *area = BPF_CORE_READ(fault, vma);
	__u64 address = BPF_CORE_READ(fault, address);

	if (!address || address % PAGE_STEP || BPF_CORE_READ(area, vm_mm) != mm ||
	    address >= BPF_CORE_READ(area, vm_end))
		return false;

	/* Pages have 4, 16 or 64 KiB. */
	__u64 offset = address - BPF_CORE_READ(area, vm_start);
	__u64 pages = BPF_CORE_READ(fault, pgoff) - BPF_CORE_READ(area, vm_pgoff);
	return offset == pages << 12 || offset == pages << 14 || offset == pages << 16;
}

/* Gives whether that word of the stack is the one that was sought, and then sets `link` to it. */
__noinline int stack_word_proves(__u32 id, __u32 index)
{
	OPEN_WORKSPACE(slot, work);
	struct task_struct *task = slot->task;
	void *address = (void *)work->stack_address + (__u64)index * 8;

	if (work->call.kind == CALL_NONE) {
		work->link = address - OFFSET_OF(struct vm_fault___files, vma);
		return is_fault_in((void *)work->link, BPF_CORE_READ(task, mm));
	}
	work->link = address - OFFSET_OF(struct poll_wqueues___files, polling_task);
	return is_live_poll((void *)work->link);
}

/* A word is worth a look if it has those bits under the mask. */
__noinline int stack_search_step(__u32 id, __u64 first, __u64 mask, __u64 bits)
{
	OPEN_WORKSPACE(slot, work);

	if (first > SEARCHED_STACK_WORDS - WORDS_PER_STEP)
		return false;
	for (int i = WORDS_PER_STEP - 1; i >= 0; i--)
		if ((work->stack[first + i] & mask) == bits && stack_word_proves(id, first + i))
			return true;
	return false;
}

/* From the oldest frame down. Gives the struct that was sought, or NULL. */
static __always_inline void *stack_search(__u32 id, struct slot *slot, __u64 mask, __u64 bits)
{
	struct workspace *work = workspace_of(slot);

	work->stack_address = (__u64)user_regs_of(slot->task) - SEARCHED_STACK_WORDS * 8;
	bpf_probe_read_kernel(work->stack, SEARCHED_STACK_WORDS * 8, (void *)work->stack_address);
	for (int at = SEARCHED_STACK_WORDS - WORDS_PER_STEP; at >= 0; at -= WORDS_PER_STEP)
		if (stack_search_step(id, at, mask, bits))
			return work->link;
	return NULL;
}

__noinline int find_faulted_file(__u32 id)
{
	OPEN_WORKSPACE(slot, work);
	const __u64 kernel_half = 1ULL << 63;
	struct vm_fault___files *fault = stack_search(id, slot, kernel_half | 7, kernel_half);

	if (fault)
		work->file = BPF_CORE_READ(fault, vma, vm_file);
	return 0;
}
