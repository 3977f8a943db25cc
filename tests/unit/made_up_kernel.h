/* The BPF program's hooks as plain C, on a kernel whose every step a test takes by hand. */
#pragma once

#include <linux/types.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define __TARGET_ARCH_x86
#define RELOCATED
#define READ_ONLY
#define SEC(name)
#define __noinline __attribute__((unused))
#define __uint(name, value) int(*name)[(value) + 1]
#define __type(name, type) __typeof__(type) *name

#define READ_1(p, a) ((p)->a)
#define READ_2(p, a, b) ((p)->a->b)
#define READ_3(p, a, b, c) ((p)->a->b->c)
#define READ_BY_COUNT(a, b, c, name, ...) name
#define BPF_CORE_READ(p, ...) READ_BY_COUNT(__VA_ARGS__, READ_3, READ_2, READ_1, )(p, __VA_ARGS__)
#define BPF_CORE_READ_BITFIELD_PROBED READ_1
#define STRUCT_ALIGNMENT 256 /* so that a field's address tells its offset */
#define bpf_core_field_offset(field) ((uintptr_t) & (field) % STRUCT_ALIGNMENT)
#define bpf_core_field_size(field) sizeof(field)
#define bpf_core_type_size(type) sizeof(type)
#define bpf_core_field_exists(...) (sizeof(#__VA_ARGS__) > 0)
#define bpf_core_enum_value_exists(type, value) 0
#define bpf_core_enum_value(type, value) (value)

#define KERNEL_STACK_WORDS 64
#define USER_STACK_WORDS 128

static struct {
	uint64_t now_ns, random;
	struct task_struct *current;
	int ring_is_full;
} kernel;

#define pointer_hash(pointer, factor, bits) \
	((__u32)(uintptr_t)(pointer) * (factor) >> (32 - (bits)))
#define untyped(pointer) (pointer)
#define bpf_ktime_get_ns() kernel.now_ns
#define bpf_get_smp_processor_id() 0
#define bpf_get_current_task() ((__u64)kernel.current)
#define bpf_get_current_task_btf() kernel.current
#define bpf_get_current_comm(to, size) memcpy(to, kernel.current->comm, size)
#define bpf_task_pt_regs(task) user_regs_of(task)

static __u32 bpf_get_prandom_u32(void)
{
	kernel.random = kernel.random * 6364136223846793005ULL + 1442695040888963407ULL;
	return kernel.random >> 32;
}

static long bpf_probe_read_kernel(void *to, __u32 size, const void *from)
{
	memcpy(to, from, size);
	return 0;
}

#define bpf_probe_read_user bpf_probe_read_kernel

static long bpf_get_stack(void *ctx, void *frames, __u32 size, __u64 flags);
static void *bpf_map_lookup_elem(void *map, const void *key);
static long bpf_map_update_elem(void *map, const void *key, const void *value, __u64 flags);
static long bpf_map_delete_elem(void *map, const void *key);
static void *bpf_task_storage_get(void *map, struct task_struct *task, void *value, __u64 flags);
static long bpf_perf_event_output(void *ctx, void *map, __u64 flags, void *data, __u64 size);

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wpointer-arith"
#include "../../bpf/births.h"
#include "../../bpf/kills.h"
#include "../../bpf/listing.h"
#pragma GCC diagnostic pop

struct made_up_task {
	_Alignas(STRUCT_ALIGNMENT) struct task_struct task;
	_Alignas(STRUCT_ALIGNMENT) struct pid pid;
	struct mm_struct mm;
	struct signal_struct signal;
	__u64 kernel_stack[KERNEL_STACK_WORDS + REG_COUNT], user_stack[USER_STACK_WORDS];
	bool has_stored; /* in task storage, or in the hash */
	struct thread stored;
};

/* What the program wrote, without its dump. */
struct written {
	struct wire_record record;
	struct wire_exit exit;
	struct wire_waker taker;
};

static struct {
	struct thread seated[WIRE_SEATS];
	struct slot slots[1 + WIRE_SLOTS_PER_CPU];
	struct cpu_state cpu;
	struct rq rq;
	struct cfs_rq queue;
	struct written *written;
	size_t count;
} kept;

static struct made_up_task *made_up(const void *task)
{
	return (struct made_up_task *)(uintptr_t)task;
}

static __always_inline void capture(UNUSED void *ctx, UNUSED __u32 id, UNUSED struct slot *slot,
				    UNUSED enum sample_kind sample)
{
}

static long bpf_get_stack(UNUSED void *ctx, UNUSED void *frames, UNUSED __u32 size,
			  UNUSED __u64 flags)
{
	return 0;
}

static void *bpf_map_lookup_elem(void *map, const void *key)
{
	if (map == &seated)
		return &kept.seated[*(const __u32 *)key];
	if (map == &slots)
		return &kept.slots[*(const __u32 *)key];
	if (map == &cpu_states)
		return &kept.cpu;
	return map == &thread_hash ? bpf_task_storage_get(map, *(void *const *)key, NULL, 0) : NULL;
}

static long bpf_map_update_elem(void *map, const void *key, const void *value, UNUSED __u64 flags)
{
	if (map == &thread_hash)
		made_up(*(void *const *)key)->has_stored = true;
	memcpy(bpf_map_lookup_elem(map, key), value, sizeof(struct thread));
	return 0;
}

static long bpf_map_delete_elem(UNUSED void *map, const void *key)
{
	made_up(*(void *const *)key)->has_stored = false;
	return 0;
}

static void *bpf_task_storage_get(UNUSED void *map, struct task_struct *task, void *value,
				  __u64 flags)
{
	if (flags && !made_up(task)->has_stored) {
		made_up(task)->stored = *(struct thread *)value;
		made_up(task)->has_stored = true;
	}
	return made_up(task)->has_stored ? &made_up(task)->stored : NULL;
}

static long bpf_perf_event_output(UNUSED void *ctx, UNUSED void *map, UNUSED __u64 flags,
				  void *data, __u64 size)
{
	const struct wire_record *record = data;
	const uint8_t *end = (const uint8_t *)data + size - record->dump_size;

	if (kernel.ring_is_full)
		return -1;
	if (!(kept.count & (kept.count - 1)))
		kept.written = realloc(kept.written, (2 * kept.count + 1) * sizeof(*kept.written));
	assert_non_null(kept.written);

	struct written *written = &kept.written[kept.count++];
	*written = (struct written){ .record = *record };
	for (const uint8_t *at = end - record->sections_size; at < end;) {
		const struct wire_section *section = (const void *)at;

		if (section->kind == WIRE_EXIT)
			memcpy(&written->exit, section + 1, sizeof(written->exit));
		if (section->kind == WIRE_CPU_TAKER)
			memcpy(&written->taker, section + 1, sizeof(written->taker));
		at += WIRE_SECTION_SPAN(section->size);
	}
	return 0;
}
