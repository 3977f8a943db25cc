#include "record/bpf/sections.h"

#include <bpf/bpf.h>
#include <pthread.h>

#include "base/text.h"
#include "record/bpf/parallel_load.h"

static const struct section {
	const char *prefix; /* the target's name follows */
	enum bpf_prog_type type;
	/* Of a tracing program, and of its target among the kernel's types. */
	enum bpf_attach_type attach_type;
	int target_kind;
	const char *target_prefix;
} sections[] = {
	{ "offcpu_tp_btf/", BPF_PROG_TYPE_TRACING, BPF_TRACE_RAW_TP, BTF_KIND_TYPEDEF,
	  "btf_trace_" },
	{ "offcpu_iter/", BPF_PROG_TYPE_TRACING, BPF_TRACE_ITER, BTF_KIND_FUNC, "bpf_iter_" },
	{ "offcpu_fentry/", BPF_PROG_TYPE_TRACING, BPF_TRACE_FENTRY, BTF_KIND_FUNC, "" },
	{ .prefix = "offcpu_raw_tp/", .type = BPF_PROG_TYPE_RAW_TRACEPOINT },
	{ .prefix = "offcpu_kprobe", .type = BPF_PROG_TYPE_KPROBE },
	{ .prefix = "offcpu_perf_event", .type = BPF_PROG_TYPE_PERF_EVENT },
};

static bool are_registered;

/* libbpf reads no types for a program whose target is another program, so the id poses as that. */
static int prepare_load(struct bpf_program *program, struct bpf_prog_load_opts *options,
			UNUSED long cookie)
{
	options->attach_btf_id = TAKE_LEAVING(options->attach_prog_fd, 0);
	return parallel_load_take(program, options);
}

static void register_all(void)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, options, .prog_prepare_load_fn = prepare_load);

	for (size_t i = 0; i < COUNT_OF(sections); i++)
		if (libbpf_register_prog_handler(sections[i].prefix, sections[i].type,
						 sections[i].attach_type, &options) < 0)
			return;
	are_registered = true;
}

struct error *sections_register(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, register_all);
	return are_registered ? NULL : error_no_memory();
}

static const char *target_of(const struct bpf_program *program)
{
	return strchr(bpf_program__section_name(program), '/') + 1;
}

static struct error *find_target(struct bpf_program *program, const struct section *section,
				 const struct kernel_types *types)
{
	char name[64];

	snprintf(name, sizeof(name), "%s%s", section->target_prefix, target_of(program));

	uint32_t id = kernel_types_find(types, section->target_kind, name);
	if (!id)
		return error_new("the kernel's types have no %s", name);
	bpf_program__set_attach_target(program, (int)id, NULL);
	return NULL;
}

struct error *sections_find_targets(struct bpf_object *object, const struct kernel_types *types)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object)
		for (size_t i = 0; i < COUNT_OF(sections); i++)
			if (sections[i].target_kind && bpf_program__autoload(program) &&
			    starts_with(bpf_program__section_name(program), sections[i].prefix))
				TRY(find_target(program, &sections[i], types));
	return NULL;
}

struct bpf_link *section_attach(struct bpf_program *program, const char *kprobe_symbol)
{
	switch (bpf_program__type(program)) {
	case BPF_PROG_TYPE_KPROBE:
		return bpf_program__attach_kprobe(program, false, kprobe_symbol);
	case BPF_PROG_TYPE_TRACING:
		return bpf_program__attach_trace(program);
	default:
		return bpf_program__attach_raw_tracepoint(program, target_of(program));
	}
}
