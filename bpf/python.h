/* CPython's frames, which are on the heap. include/python_walk.h has the walk. */
#pragma once

#include "file_types.h"
#include "sections.h"

typedef __u32 python_handle; /* a slot's id */
#define PYTHON_STEP __noinline
#define PYTHON_BOUND OPAQUE
#include "python_walk.h"

#define PYTHON_THREADS_A_BATCH 16

_Static_assert(sizeof(struct wire_python_stack) <= WIRE_MAX_SECTION_SIZE, "a stack is one section");
_Static_assert(WIRE_PYTHON_MAX_CODES_SIZE <= sizeof(((struct fact *)0)->bytes),
	       "codes are one fact");

struct python_slot {
	struct python_walk walk;
	__u64 losses;
	struct list_head *next_thread, *thread_head;
};

/* Each slot has its own memory of what it sent, so that a code object is ahead of its first use. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, SLOT_OTHER + 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct python_slot));
} python_slots SEC(".maps");

static __always_inline struct python_slot *python_slot_of(python_handle id)
{
	return bpf_map_lookup_elem(&python_slots, &(__u32){ slot_kind_of(id) });
}

PYTHON_INLINE struct python_walk *python_walk_of(python_handle id)
{
	return (struct python_walk *)python_slot_of(id);
}

PYTHON_INLINE struct wire_python_stack *python_stack_of(python_handle id)
{
	struct slot *slot = slot_at(id);

	return slot ? section_reserve(slot) : NULL;
}

PYTHON_INLINE __u8 *python_codes_of(python_handle id)
{
	struct slot *slot = slot_at(id);

	return slot ? fact_reserve(slot) : NULL;
}

PYTHON_INLINE bool python_read(UNUSED python_handle id, void *to, __u32 size, __u64 from)
{
	return !bpf_probe_read_user(to, size, (void *)from);
}

/* Any program has pointers among its thread-local variables, and should not pay for each. */
static __always_inline bool executable_is_python(struct task_struct *task)
{
	struct file___files *file = (void *)BPF_CORE_READ(task, mm, exe_file);
	const char *name = BPF_CORE_READ(file, f_path.dentry, d_name.name);
	__u64 letters = 0;

	bpf_probe_read_kernel(&letters, sizeof("python") - 1, name);
	return letters == 0x6e6f68747970; /* the same, backwards */
}

/* Gives the tid of the next thread that has this thread pointer; 0 for none yet; -1 at the end. */
__noinline int python_search_threads(python_handle id, __u64 pointer)
{
	struct python_slot *python = python_slot_of(id);

	for (int i = 0; python && i < PYTHON_THREADS_A_BATCH; i++) {
		struct list_head *node = python->next_thread;

		if (!node || node == python->thread_head)
			return -1;

		struct task_struct *task =
			(void *)node -
			bpf_core_field_offset(((struct task_struct *)0)->thread_node);
		if (thread_pointer(task) == pointer)
			return (int)task_visible_tid(task);
		bpf_probe_read_kernel(&python->next_thread, sizeof(node), node);
	}
	return 0;
}

/* Python's own ids are those of its pid namespace, and before 3.11 it has none. */
__noinline int python_find_holder(python_handle id)
{
	struct python_slot *python = python_slot_of(id);
	struct signal_struct *signal =
		BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), signal);
	int tid = 0;

	if (!python)
		return 0;
	python->thread_head = &signal->thread_head;
	bpf_probe_read_kernel(&python->next_thread, sizeof(void *), python->thread_head);
	for (int i = 0; i < PYTHON_THREADS_A_BATCH && !tid; i++)
		tid = python_search_threads(id, python->walk.holder_id +
							python->walk.thread_pointer -
							python->walk.thread_id);
	return tid > 0 ? tid : 0;
}

/* 0 unless the task is in that call. */
static __always_inline __u64 futex_of(struct task_struct *task)
{
#if defined(__TARGET_ARCH_x86)
	const int futex_call = 202, first_argument = 14;
#else
	const int futex_call = 98, first_argument = 0;
#endif
	struct pt_regs *regs = user_regs_of(task);

	return syscall_number(regs) == futex_call ? user_reg(regs, first_argument) : 0;
}

/* Adds the frames to the slot's record, and gives the size of the codes that must go ahead. */
__noinline int python_gather(python_handle id)
{
	struct python_slot *python = python_slot_of(id);
	struct slot *slot = slot_at(id);
	struct wire_python_stack *stack = slot ? section_reserve(slot) : NULL;

	if (!python || !stack)
		return 0;
	python->walk.thread_pointer = thread_pointer(slot->task);
	if (!python_find_by_key(id) && (!executable_is_python(slot->task) ||
					!python_find_unmarked(id, python->walk.thread_pointer)))
		return 0;

	python->walk.epoch = (slot->record.time_ns >> WIRE_PYTHON_EPOCH_SHIFT) + python->losses;
	python->walk.seed = started_ns;
	python->walk.codes_size = 0;
	if (python_take_stack(id)) {
		__u64 futex = slot_kind_of(id) == SLOT_WAIT ? futex_of(slot->task) : 0;

		if (futex && python_take_holder(id, futex))
			stack->holder_tid = python_find_holder(id);
		section_commit(slot, WIRE_PYTHON_SECTIONS, python_stack_size(stack));
	}
	return (int)python->walk.codes_size;
}

static __always_inline void python_capture(void *ctx, __u32 id, struct slot *slot)
{
	__u32 size = python_gather(id);

	if (size && !fact_write(ctx, id, slot, WIRE_PYTHON_CODES, size)) {
		struct python_slot *python = python_slot_of(id);

		if (python)
			python->losses++;
	}
}
