/*
 * What a poll watches and what a fault is on are kept only on the task's kernel stack. Each is
 * found there by pointers that prove it, which works for a task that still sleeps, and in any ABI.
 */
#pragma once

#include "paths.h"

#define WORDS_PER_STEP 16
#define MAX_POLLED_FILES 40

#define POLLIN 0x1
#define POLLOUT 0x4
#define RCV_SHUTDOWN 1
#define S_IFMT 0170000
#define S_IFIFO 0010000
#define S_IFSOCK 0140000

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
__noinline int stack_word_proves(__u32 kind, __u32 index)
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
__noinline int stack_search_step(__u32 kind, __u64 first, __u64 mask, __u64 bits)
{
	OPEN_WORKSPACE(slot, work);

	if (first > SEARCHED_STACK_WORDS - WORDS_PER_STEP)
		return false;
	for (int i = WORDS_PER_STEP - 1; i >= 0; i--)
		if ((work->stack[first + i] & mask) == bits && stack_word_proves(kind, first + i))
			return true;
	return false;
}

/* From the oldest frame down. Gives the struct that was sought, or NULL. */
static __always_inline void *stack_search(__u32 kind, struct slot *slot, __u64 mask, __u64 bits)
{
	struct workspace *work = workspace_of(slot);

	work->stack_address = (__u64)user_regs_of(slot->task) - SEARCHED_STACK_WORDS * 8;
	bpf_probe_read_kernel(work->stack, SEARCHED_STACK_WORDS * 8, (void *)work->stack_address);
	for (int at = SEARCHED_STACK_WORDS - WORDS_PER_STEP; at >= 0; at -= WORDS_PER_STEP)
		if (stack_search_step(kind, at, mask, bits))
			return work->link;
	return NULL;
}

__noinline int find_faulted_file(__u32 kind)
{
	OPEN_WORKSPACE(slot, work);
	const __u64 kernel_half = 1ULL << 63;
	struct vm_fault___files *fault = stack_search(kind, slot, kernel_half | 7, kernel_half);

	if (fault)
		work->file = BPF_CORE_READ(fault, vma, vm_file);
	return 0;
}

/* poll does not keep which of its files ended the wait. Only a socket and a pipe can be asked. */
static __always_inline bool has_input(struct file___files *file)
{
	__u32 type = BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT;
	void *data = BPF_CORE_READ(file, private_data);

	if (type == S_IFIFO) {
		struct pipe_inode_info___files *pipe = data;

		return BPF_CORE_READ(pipe, head) != BPF_CORE_READ(pipe, tail) ||
		       !BPF_CORE_READ(pipe, writers);
	}
	if (type != S_IFSOCK)
		return false;

	struct sock___files *sock = BPF_CORE_READ((struct socket___files *)data, sk);
	return BPF_CORE_READ(sock, sk_receive_queue.qlen) || BPF_CORE_READ(sock, sk_ack_backlog) ||
	       BPF_CORE_READ_BITFIELD_PROBED(sock, sk_shutdown) & RCV_SHUTDOWN;
}

/* Looks at one entry of the poll in `link`. Gives whether to go on. */
__noinline int poll_entry_step(__u32 kind, __u64 index)
{
	OPEN_WORKSPACE(slot, work);
	struct poll_wqueues___files *poll = (void *)work->link;
	struct poll_table_page___files *page = BPF_CORE_READ(poll, table);
	__u64 size = bpf_core_type_size(struct poll_table_entry___files);
	__u64 on_stack = BPF_CORE_READ(poll, inline_index);
	struct poll_table_entry___files *entry = ADDRESS_OF(poll, inline_entries) + index * size;

	if (index >= on_stack) {
		entry = ADDRESS_OF(page, entries) + (index - on_stack) * size;
		if (!page || entry >= BPF_CORE_READ(page, entry))
			return false;
	}

	struct file___files *file = BPF_CORE_READ(entry, filp);
	__u32 events = BPF_CORE_READ(entry, key);
	bool is_ready = events & POLLIN && has_input(file);

	work->call.is_only_file = !index || (work->call.is_only_file && file == work->file);
	work->call.wants_to_write = (events & (POLLIN | POLLOUT)) == POLLOUT;
	work->file = is_ready || work->call.is_only_file ? file : NULL;
	return !is_ready;
}

__noinline int find_polled_file(__u32 kind)
{
	OPEN_WORKSPACE(slot, work);

	if (stack_search(kind, slot, ~0ULL, (__u64)slot->task))
		for (int i = 0; i < MAX_POLLED_FILES && poll_entry_step(kind, i); i++)
			;
	return 0;
}
