/* Each process's command line. */
#pragma once

#include "paths.h"

#define MAX_ARGS_SIZE (WIRE_ARGS_HEAD_SIZE + WIRE_ARGS_TAIL_SIZE)

/* Gives the fact's size. The environment, which follows the arguments, is never read. */
__noinline int command_describe(__u32 id)
{
	OPEN_WORKSPACE(slot, work);
	struct wire_command *command = fact_reserve(slot);
	struct wire_path *path = &work->call.path;
	struct task_struct___files *task = FILES_OF(current_task(false));
	struct fs_struct___files *fs = BPF_CORE_READ(task, fs);

	slot->task = (void *)task;
	path->size = path->end = 0;
	path_begin_at(work, ADDRESS_OF(fs, pwd));
	path_walk(id);

	__u64 at = path->size;
	OPAQUE(at);
	if (at > sizeof(path->names))
		return 0;
	bpf_get_current_comm(command->comm, sizeof(command->comm));
	bpf_probe_read_kernel(command + 1, at, path->names);
	command->directory_size = at;
	command->directory_end = path->end;

	void *args = (void *)(command + 1) + at;
	void *start = (void *)BPF_CORE_READ(task, mm, arg_start);
	__u64 size = BPF_CORE_READ(task, mm, arg_end) - (__u64)start;
	long failed;

	command->has_gap = size > MAX_ARGS_SIZE;
	OPAQUE(size);
	if (size <= MAX_ARGS_SIZE) {
		failed = bpf_probe_read_user(args, size, start);
	} else {
		failed = bpf_probe_read_user(args, WIRE_ARGS_HEAD_SIZE, start) |
			 bpf_probe_read_user(args + WIRE_ARGS_HEAD_SIZE, WIRE_ARGS_TAIL_SIZE,
					     start + size - WIRE_ARGS_TAIL_SIZE);
		size = MAX_ARGS_SIZE;
	}
	command->args_size = failed ? 0 : size;
	return (int)(sizeof(*command) + at + command->args_size);
}

/* The current task has just begun a new program. The slot has its ids and the time. */
static __always_inline void command_write(void *ctx, __u32 id, struct slot *slot)
{
	if (settings.anonymous)
		return;

	__u32 size = command_describe(id);
	if (!size || !fact_write(ctx, id, slot, WIRE_COMMAND, size))
		count_lost_fact();
}
