/*
 * Where a followed task's `struct thread` is. A call to a helper costs as much as all the rest of a
 * hook, so most are in an array, whose lookup the kernel inlines. A task's address picks its seat.
 */
#pragma once

#include "maps.h"

#define GOLDEN_RATIO 0x9e3779b1U

static __always_inline __u64 seat_index(struct task_struct *task)
{
	return pointer_hash(task, GOLDEN_RATIO, WIRE_SEAT_BITS);
}

static __always_inline struct thread *thread_find(bool typed, struct task_struct *task)
{
	__u64 index = seat_index(task);
	const struct wire_seat *seat = &seats[index];

	if (LIKELY(seat->owner == (__u64)task))
		return bpf_map_lookup_elem(&seated, &(__u32){ index });
	if (LIKELY(!seat->tasks))
		return NULL;
	if (!typed)
		return bpf_map_lookup_elem(&thread_hash, &(__u64){ (__u64)task });

	struct thread *stored = bpf_task_storage_get(&thread_storage, task, NULL, 0);
	return stored && !stored->is_forgotten ? stored : NULL;
}

/* Older kernels have no compare-and-swap, but additions give the same result in any order. */
static __always_inline struct thread *thread_keep(bool typed, struct task_struct *task,
						  struct thread *new)
{
	__u32 index = seat_index(task);
	struct wire_seat *seat = &seats[index];
	__u64 address = (__u64)task;
	struct thread *thread;

	__sync_fetch_and_add(&seat->tasks, 1);
	if (*(volatile __u64 *)&seat->tasks == 1) {
		bpf_map_update_elem(&seated, &index, new, BPF_ANY);
		__sync_fetch_and_add(&seat->owner, address);
		return bpf_map_lookup_elem(&seated, &index);
	}
	if (typed) {
		thread = bpf_task_storage_get(&thread_storage, task, new,
					      BPF_LOCAL_STORAGE_GET_F_CREATE);
	} else {
		bpf_map_update_elem(&thread_hash, &address, new, BPF_NOEXIST);
		thread = bpf_map_lookup_elem(&thread_hash, &address);
	}
	if (!thread)
		__sync_fetch_and_add(&seat->tasks, -1);
	return thread;
}

static __always_inline void thread_forget(bool typed, struct thread *thread,
					  struct task_struct *task)
{
	struct wire_seat *seat = &seats[seat_index(task)];
	__u64 address = (__u64)task;

	/* Task storage goes with its task, and is not safe to free under the scheduler's locks. */
	thread->is_forgotten = true;
	if (seat->owner == address)
		__sync_fetch_and_add(&seat->owner, -*(volatile __u64 *)&seat->owner);
	__sync_fetch_and_add(&seat->tasks, -1);
	if (!typed)
		bpf_map_delete_elem(&thread_hash, &address);
	if (settings.stacks_at_switch_out)
		bpf_map_delete_elem(&frames_at_switch_out, &address);
}
