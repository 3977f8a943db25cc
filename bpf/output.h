/* Writes a slot's record to this CPU's ring, with the stacks of the task that is running. */
#pragma once

#include "sections.h"

enum sample_kind {
	SAMPLE_OF_RUNNING, /* a waker, or a tick */
	SAMPLE_OF_RESUMED,
	SAMPLE_OF_LISTED,
};

/* With no hook at resume, a wait is written at the switch to its task, which is not yet current. */
static __always_inline bool sample_is_of_current_task(enum sample_kind sample)
{
	return sample == SAMPLE_OF_RUNNING ||
	       (sample == SAMPLE_OF_RESUMED && !settings.stacks_at_switch_out);
}

/* In capture.h. */
static __always_inline void capture(void *ctx, __u32 id, struct slot *slot,
				    enum sample_kind sample);

static __always_inline void record_begin(struct wire_record *record, enum wire_kind kind,
					 __u64 time_ns, __u32 pid, __u32 tid)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct wire_cpu *entry = bpf_map_lookup_elem(&cpus, &cpu);

	record->time_ns = time_ns;
	record->sample_id = entry ? entry->sample_id : 0;
	record->pid = pid;
	record->tid = tid;
	record->cpu = cpu;
	record_empty(record, kind);
}

static __noinline bool slot_write(void *ctx, struct slot *slot)
{
	const struct wire_record *record = &slot->record;
	__u64 size = (__u64)record->kernel_size + record->user_size + record->regs_size +
		     record->sections_size + record->dump_size;

	OPAQUE(size);
	return size <= SLOT_MAX_DATA &&
	       !bpf_perf_event_output(ctx, &rings, BPF_F_CURRENT_CPU, &slot->record,
				      sizeof(*record) + size);
}

/* Puts the sections after the frames and registers, and gives the place of the dump. */
static __noinline __u64 place_sections(struct slot *slot)
{
	const struct wire_record *record = &slot->record;
	__u64 at = (__u64)record->kernel_size + record->user_size + record->regs_size;
	__u64 size = record->sections_size;

	OPAQUE(at);
	OPAQUE(size);
	if (size && at <= SLOT_MAX_STACKS && size <= WIRE_MAX_SECTIONS_SIZE)
		bpf_probe_read_kernel(slot->data + at, size, slot->sections);
	return at + size;
}

/*
 * Gives the bytes up to the last page that is present. A large frame may have pages that were never
 * touched, which read as zeros. Not static, so that the verifier walks its loop only once.
 */
__noinline int copy_user_stack(__u32 id, __u64 at, __u64 from, __u64 size)
{
	struct slot *slot = slot_at(id);
	__u64 done = 0;

	if (!slot || at > SLOT_MAX_HEAD || size > WIRE_PART_SIZE)
		return 0;
	if (!bpf_probe_read_user(slot->data + at, size, (void *)from))
		return (int)size;

	slot->record.dump_size = 0;
	slot->record.dump_has_holes = true;
	for (int i = 0; i <= WIRE_PART_SIZE / PAGE_STEP && done < size; i++) {
		__u64 step = PAGE_STEP - (from + done) % PAGE_STEP;

		if (step > size - done)
			step = size - done;
		OPAQUE(step);
		OPAQUE(done);
		if (step > PAGE_STEP || done > WIRE_PART_SIZE)
			break;
		if (!bpf_probe_read_user(slot->data + at + done, step, (void *)(from + done)))
			slot->record.dump_size = done + step;
		done += step;
	}
	return (int)slot->record.dump_size;
}

/* Writes all of a large dump but its first part, which goes with the record. */
static __noinline void write_later_parts(void *ctx, __u32 id, struct slot *slot, __u64 sp,
					 __u64 size)
{
	struct wire_record *record = &slot->record;
	__u8 kind = record->kind;
	__u16 sections_size = record->sections_size;

	record->sections_size = 0;
	record->kind = kind == WIRE_WAIT ? WIRE_WAIT_PART : WIRE_OTHER_PART;
	for (__u64 at = WIRE_PART_SIZE; at < WIRE_MAX_DUMP_SIZE && at < size;
	     at += WIRE_PART_SIZE) {
		__u64 part = size - at < WIRE_PART_SIZE ? size - at : WIRE_PART_SIZE;

		copy_user_stack(id, 0, sp + at, part);
		record->dump_size = part;
		if (!slot_write(ctx, slot)) {
			record->dump_lost = true;
			break;
		}
	}
	record->kind = kind;
	record->sections_size = sections_size;
	record->dump_size = 0;
}

static __always_inline __u64 walk_stack(void *ctx, void *frames, __u32 size, __u64 flags)
{
	long walked = bpf_get_stack(ctx, frames, size, flags);

	return walked > 0 ? walked : 0;
}

/* Puts the registers, the sections and the first part of the dump after the frames. */
__noinline int add_user_state(__u32 id, __u64 dump_size)
{
	struct slot *slot = slot_at(id);
	if (!slot)
		return 0;

	struct wire_record *record = &slot->record;
	struct pt_regs *regs = user_regs_of(slot->task);
	__u64 at = (__u64)record->kernel_size + record->user_size;

	OPAQUE(at);
	if (settings.max_dump_size && at <= SLOT_MAX_STACKS - REG_COUNT * 8) {
		record->regs_size = REG_COUNT * 8;
		bpf_probe_read_kernel(slot->data + at, REG_COUNT * 8, regs);
	}
	record->dump_size =
		copy_user_stack(id, place_sections(slot), user_reg(regs, REG_SP),
				dump_size < WIRE_PART_SIZE ? dump_size : WIRE_PART_SIZE);
	if (dump_size > WIRE_PART_SIZE)
		record->dump_size = WIRE_PART_SIZE;
	return 0;
}

/* The kernel's walk by frame pointers. Without them it ends in a fault, which is slow. */
static __always_inline void add_user_frames(void *ctx, struct slot *slot)
{
	__u64 at = slot->record.kernel_size;

	OPAQUE(at);
	if (at <= WIRE_MAX_KERNEL_FRAMES * 8)
		slot->record.user_size = walk_stack(ctx, slot->data + at, WIRE_MAX_USER_FRAMES * 8,
						    BPF_F_USER_STACK);
}

static __always_inline void add_kernel_frames(void *ctx, struct slot *slot)
{
	slot->record.kernel_size = walk_stack(ctx, slot->data, WIRE_MAX_KERNEL_FRAMES * 8, 0);
}

static __noinline __u32 write_with_stacks(void *ctx, __u32 id, struct slot *slot)
{
	__u64 sp = user_reg(user_regs_of(slot->task), REG_SP);
	__u64 dump_size = task_stack_in_use(slot->task, sp);

	if (dump_size > settings.max_dump_size)
		dump_size = settings.max_dump_size;
	if (dump_size > WIRE_PART_SIZE)
		write_later_parts(ctx, id, slot, sp, dump_size);
	add_kernel_frames(ctx, slot);
	/* Only where the dump may not be enough for our own unwinder. */
	if (dump_size >= GUESSED_STACK_SIZE || dump_size == settings.max_dump_size)
		add_user_frames(ctx, slot);
	add_user_state(id, dump_size);
	if (slot_write(ctx, slot))
		return 1 + dump_size / RATE_BYTES_PER_SAMPLE +
		       slot->record.sections_size / RATE_SECTION_BYTES_PER_SAMPLE;
	if (!dump_size)
		return 0;

	slot->record.dump_lost = true;
	add_user_frames(ctx, slot);
	add_user_state(id, 0);
	return slot_write(ctx, slot);
}

/* Without a hook at resume, frames are walked at every switch, and there is no dump. */
static __noinline void save_frames(void *ctx)
{
	struct slot *slot = this_cpu_slot(SLOT_OTHER);
	__u64 task = bpf_get_current_task();
	if (!slot)
		return;

	struct saved_frames *saved = bpf_map_lookup_elem(&frames_at_switch_out, &task);
	if (!saved) {
		bpf_map_update_elem(&frames_at_switch_out, &task, slot->data, BPF_NOEXIST);
		saved = bpf_map_lookup_elem(&frames_at_switch_out, &task);
	}
	if (!saved)
		return;
	saved->kernel_size = walk_stack(ctx, saved->kernel, sizeof(saved->kernel), 0);
	saved->user_size = 0;
	if (task_has_user_stack((struct task_struct *)task))
		saved->user_size =
			walk_stack(ctx, saved->user, sizeof(saved->user), BPF_F_USER_STACK);
}

static __always_inline void add_saved_frames(struct slot *slot)
{
	__u64 address = (__u64)slot->task;
	struct saved_frames *saved = bpf_map_lookup_elem(&frames_at_switch_out, &address);
	__u64 at = saved ? saved->kernel_size : 0;

	OPAQUE(at);
	if (saved && at <= sizeof(saved->kernel)) {
		bpf_probe_read_kernel(slot->data, sizeof(saved->kernel), saved->kernel);
		bpf_probe_read_kernel(slot->data + at, sizeof(saved->user), saved->user);
		slot->record.kernel_size = at;
		slot->record.user_size = saved->user_size;
	}
}

/*
 * Adds sections and stacks to the slot's record and task, and writes it. Gives its cost, in
 * samples, or 0 where the ring had no room even without the dump.
 */
static __always_inline __u32 write_sample(void *ctx, enum slot_kind kind, struct slot *slot,
					  bool user_too)
{
	enum sample_kind sample = kind == SLOT_WAIT ? SAMPLE_OF_RESUMED : SAMPLE_OF_RUNNING;

	if (user_too && task_has_user_stack(slot->task)) {
		__u32 id = slot_id(kind), sections_size = slot->record.sections_size;

		capture(ctx, id, slot, sample);
		if (sample_is_of_current_task(sample) &&
		    !(slot->spares_user_stack && slot->record.sections_size == sections_size))
			return write_with_stacks(ctx, id, slot);
	}
	if (sample_is_of_current_task(sample))
		add_kernel_frames(ctx, slot);
	else
		add_saved_frames(slot);
	place_sections(slot);
	return slot_write(ctx, slot);
}

/* No threshold would have spared a wait of the largest one, so such waits do not count. */
static __always_inline void charge_rate(struct cpu_state *cpu, __u32 cost, __u64 length_ns)
{
	if (length_ns < SAMPLING_MAX_THRESHOLD_NS)
		cpu->rate.spent += cost;
}
