#include "record/bpf/parallel_load.h"

#include <bpf/bpf.h>
#include <fcntl.h>

#include "base/buffer.h"
#include "base/thread.h"
#include "record/host/features.h"

#define MAX_LOADS 16

struct load {
	pthread_t thread;
	struct bpf_program *program;
	struct bpf_prog_load_opts options;
	struct buffer code;
	int fd; /* or a negative errno */
};

struct loads {
	struct load items[MAX_LOADS];
	size_t count;
};

static _Thread_local struct loads *current;

static void *run_load(void *context)
{
	struct load *load = context;

	load->fd = bpf_prog_load(bpf_program__type(load->program), bpf_program__name(load->program),
				 BPF_LICENSE, (const void *)load->code.data,
				 load->code.size / sizeof(struct bpf_insn), &load->options);
	return NULL;
}

int parallel_load_take(struct bpf_program *program, struct bpf_prog_load_opts *options)
{
	struct bpf_insn stub[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
				   { .code = BPF_JMP | BPF_EXIT } };

	if (!current || current->count == MAX_LOADS)
		return 0;

	struct load *load = &current->items[current->count];
	*load = (struct load){ .program = program };
	/* This libbpf may have more options than its headers had, or fewer. */
	memcpy(&load->options, options, MIN(options->sz, sizeof(load->options)));
	load->options.sz = sizeof(load->options);
	buffer_put(&load->code, bpf_program__insns(program),
		   bpf_program__insn_cnt(program) * sizeof(*stub));

	AUTO(error_free)
	struct error *err = buffer_check(&load->code)
				    ?: thread_start(&load->thread, "offcpu-load", run_load, load);
	if (err) {
		buffer_release(&load->code);
		return 0;
	}
	current->count++;
	options->func_info = options->line_info = NULL;
	options->func_info_cnt = options->line_info_cnt = 0;
	return bpf_program__set_insns(program, stub, COUNT_OF(stub));
}

int parallel_load(struct bpf_object_skeleton *skeleton)
{
	struct loads loads = { 0 };

	current = &loads;
	int result = bpf_object__load_skeleton(skeleton);
	current = NULL;

	for (struct load *load = loads.items; load < loads.items + loads.count; load++) {
		pthread_join(load->thread, NULL);
		buffer_release(&load->code);
		if (load->fd < 0)
			result = load->fd;
		if (!result && dup3(load->fd, bpf_program__fd(load->program), O_CLOEXEC) < 0)
			result = -errno;
		fd_close(&load->fd);
	}
	errno = -result;
	return result;
}
