#include "record/bpf/btf_targets.h"

#include <bpf/bpf.h>
#include <pthread.h>

#include "base/text.h"
#include "record/bpf/parallel_load.h"

#define SECTION_PREFIX "offcpu/"

static int handler;

/* libbpf reads no types for a program whose target is another program: the id poses as that. */
static int prepare_load(struct bpf_program *program, struct bpf_prog_load_opts *options,
			UNUSED long cookie)
{
	options->attach_btf_id = TAKE_LEAVING(options->attach_prog_fd, 0);
	return parallel_load_take(program, options);
}

static void register_handler(void)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, options, .prog_prepare_load_fn = prepare_load);

	handler = libbpf_register_prog_handler(SECTION_PREFIX, BPF_PROG_TYPE_TRACING, 0, &options);
}

struct error *btf_targets_register(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, register_handler);
	return handler < 0 ? error_os(-handler, "cannot open the BPF program") : NULL;
}

static struct error *resolve(struct bpf_program *program, const struct kernel_types *types)
{
	const char *name = bpf_program__section_name(program) + strlen(SECTION_PREFIX);
	enum bpf_attach_type how = starts_with(name, "btf_trace_")  ? BPF_TRACE_RAW_TP
				   : starts_with(name, "bpf_iter_") ? BPF_TRACE_ITER
								    : BPF_TRACE_FENTRY;
	uint32_t id = kernel_types_find(
		types, how == BPF_TRACE_RAW_TP ? BTF_KIND_TYPEDEF : BTF_KIND_FUNC, name);

	if (!id)
		return error_new("the kernel's types have no %s", name);
	bpf_program__set_expected_attach_type(program, how);
	bpf_program__set_attach_target(program, (int)id, NULL);
	return NULL;
}

struct error *btf_targets_resolve(struct bpf_object *object, const struct kernel_types *types)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object)
		if (bpf_program__autoload(program) &&
		    bpf_program__type(program) == BPF_PROG_TYPE_TRACING)
			TRY(resolve(program, types));
	return NULL;
}
