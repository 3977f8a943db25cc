#include "record/bpf/parallel_load.h"

#include <bpf/bpf.h>
#include <fcntl.h>

#include "base/array.h"
#include "base/buffer.h"
#include "record/host/features.h"
#include "record/host/parallel.h"

/* The largest program takes as long as a third of all. */
#define LOADING_THREADS 3

struct load {
	struct bpf_program *program;
	struct bpf_prog_load_opts options;
	struct buffer code;
	int os_code;
};

typedef ARRAY(struct load) load_list;

static _Thread_local load_list *taken;

int parallel_load_take(struct bpf_program *program, struct bpf_prog_load_opts *options)
{
	struct bpf_insn stub[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
				   { .code = BPF_JMP | BPF_EXIT } };
	struct load load = { .program = program };

	if (!taken)
		return 0;
	/* This libbpf may have more options than its headers had, or fewer. */
	memcpy(&load.options, options, MIN(options->sz, sizeof(load.options)));
	load.options.sz = sizeof(load.options);
	buffer_put(&load.code, bpf_program__insns(program),
		   bpf_program__insn_cnt(program) * sizeof(*stub));
	if (load.code.failed || !ARRAY_PUSH(*taken, load)) {
		buffer_release(&load.code);
		return -ENOMEM;
	}
	options->func_info = options->line_info = NULL;
	options->func_info_cnt = options->line_info_cnt = 0;
	return bpf_program__set_insns(program, stub, COUNT_OF(stub));
}

static void replace_stub(void *loads, size_t index)
{
	struct load *load = (struct load *)loads + index;
	AUTO_CLOSE int fd =
		bpf_prog_load(bpf_program__type(load->program), bpf_program__name(load->program),
			      BPF_LICENSE, (const void *)load->code.data,
			      load->code.size / sizeof(struct bpf_insn), &load->options);

	if (fd < 0 || dup3(fd, bpf_program__fd(load->program), O_CLOEXEC) < 0)
		load->os_code = errno;
}

static int compare_largest_first(const void *a, const void *b)
{
	return COMPARE(((const struct load *)b)->code.size, ((const struct load *)a)->code.size);
}

int parallel_load(struct bpf_object_skeleton *skeleton)
{
	AUTO_ARRAY load_list loads = { 0 };

	taken = &loads;
	int os_code = -bpf_object__load_skeleton(skeleton);
	taken = NULL;

	ARRAY_SORT(loads, compare_largest_first);
	if (!os_code)
		parallel_for(loads.count, LOADING_THREADS, replace_stub, loads.items);
	ARRAY_FOR_EACH(load, loads) {
		os_code = os_code ?: load->os_code;
		buffer_release(&load->code);
	}
	errno = os_code;
	return -os_code;
}
