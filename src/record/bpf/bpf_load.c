/* Finds the rungs that this kernel can run, and loads the program for them. */
#include <bpf/bpf.h>
#include <bpf/btf.h>

#include "base/copy.h"
#include "base/io.h"
#include "base/staged_file.h"
#include "record/bpf/bpf_state.h"
#include "record/bpf/parallel_load.h"
#include "record/bpf/sections.h"
#include "record/host/proc.h"

#define MAX_THREADS_WITH_SAVED_FRAMES 16384

#define FORM_OF(name) (typed ? programs->name##_typed : programs->name##_plain)

static void choose_programs(struct tracer *tracer, const struct tracer_options *options,
			    struct kernel_features *features)
{
	bool has_iterators = kernel_has(features, KERNEL_BTF);
	__typeof__(tracer->skeleton->progs) *programs = &tracer->skeleton->progs;
	bool typed = tracer->rungs.state == STATE_TASK_STORAGE;
	struct bpf_program *const resume_hooks[RESUME_END] = {
		[RESUME_SCHED_EXIT] = FORM_OF(exit_tp),
		[RESUME_FENTRY] = FORM_OF(fentry),
		[RESUME_KPROBE] = FORM_OF(kprobe),
	};
	struct bpf_program *program;

	tracer->hooks[HOOK_RESUME] = resume_hooks[tracer->rungs.resume];
	tracer->hooks[HOOK_EXEC] = FORM_OF(exec);
	tracer->hooks[HOOK_NEW_TASK] = FORM_OF(new_task);
	/*
	 * Newer kernels can preempt a hook, and skip it on that CPU meanwhile. Not so at a task's
	 * first wake, where interrupts are off; but on older ones it is not safe to make task
	 * storage there.
	 */
	if (kernel_has(features, KERNEL_SCHED_EXIT)) {
		tracer->hooks[HOOK_NEW_TASK] = FORM_OF(first_wake);
		tracer->hooks[HOOK_EXEC_AGAIN] = FORM_OF(exec_again);
	}
	tracer->hooks[HOOK_SIGNAL] = FORM_OF(signal);
	tracer->hooks[HOOK_WAKING] = FORM_OF(waking);
	tracer->hooks[HOOK_SWITCH] =
		tracer->hooks[HOOK_RESUME] ? FORM_OF(switch) : FORM_OF(only_switch);
	tracer->tick = options->settings.tick_ns ? FORM_OF(tick) : NULL;
	tracer->seed = has_iterators && options->finds_running_tasks ? FORM_OF(seed) : NULL;
	tracer->list = has_iterators ? FORM_OF(list) : programs->list_one;

	bpf_object__for_each_program(program, tracer->skeleton->obj) {
		bool used = program == tracer->tick || program == tracer->seed ||
			    program == tracer->list || program == programs->learn_layout;

		for (int i = 0; i < HOOK_COUNT; i++)
			used |= program == tracer->hooks[i];
		bpf_program__set_autoload(program, used);
	}
}

static struct error *size_maps(struct tracer *tracer, const struct tracer_options *options)
{
	__typeof__(tracer->skeleton->maps) *maps = &tracer->skeleton->maps;
	bool typed = tracer->rungs.state == STATE_TASK_STORAGE;
	bool saves_frames = tracer->rungs.resume == RESUME_SWITCH_OUT;
	int cpu_end;

	TRY(cpu_list_possible_end(&cpu_end));
	bpf_map__set_autocreate(typed ? maps->thread_hash : maps->thread_storage, false);
	bpf_map__set_max_entries(maps->frames_at_switch_out,
				 saves_frames ? MAX_THREADS_WITH_SAVED_FRAMES : 1);
	bpf_map__set_max_entries(maps->targets, MAX(options->target_count, 1));
	bpf_map__set_max_entries(maps->cpus, cpu_end);
	bpf_map__set_max_entries(maps->rings, cpu_end);
	bpf_map__set_max_entries(maps->slots, 1 + cpu_end * WIRE_SLOTS_PER_CPU);
	return NULL;
}

static struct error *attach_hooks(struct tracer *tracer, const struct kernel_features *features)
{
	for (int i = 0; i < HOOK_COUNT; i++) {
		struct bpf_program *hook = tracer->hooks[i];

		if (hook && !(tracer->links[i] = section_attach(hook, features->resume_symbol)))
			return error_os(errno, "cannot attach the BPF hook %s",
					bpf_program__name(hook));
	}
	return NULL;
}

static struct error *learn_layout(struct tracer *tracer)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);

	if (bpf_prog_test_run_opts(bpf_program__fd(tracer->skeleton->progs.learn_layout), &run) < 0)
		return error_os(errno, "cannot run a BPF program");
	return run.retval ? NULL : error_new("the kernel's types do not match the running kernel");
}

/* Gives libbpf what it needs of the kernel's own types. `types_fd` is -1 where --btf has them. */
static struct error *give_kernel_types(struct bpf_object *object, int types_fd)
{
	AUTO_KERNEL_TYPES struct kernel_types types = { 0 };
	AUTO_BUFFER struct buffer selection = { 0 };

	TRY(kernel_types_open(&types, KERNEL_BTF_PATH));
	TRY(sections_find_targets(object, &types));
	if (types_fd < 0)
		return NULL;
	TRY(kernel_types_select(&types, bpf_object__btf(object), &selection));
	return write_all(types_fd, selection.data, selection.size);
}

typedef int object_loader(struct bpf_object_skeleton *skeleton);

static struct error *open_with(const struct tracer_options *options,
			       struct kernel_features *features, struct rungs rungs,
			       object_loader *load, struct tracer **out)
{
	LIBBPF_OPTS(bpf_object_open_opts, open_options);
	AUTO(tracer_free) struct tracer *tracer = calloc(1, sizeof(*tracer));
	bool has_btf = kernel_has(features, KERNEL_BTF);
	AUTO_CLOSE int types = -1;

	if (!tracer)
		return error_no_memory();
	TRY(sections_register());
	if (!options->btf_path)
		TRY(memory_file_new(NULL, 0, &types));

	struct fd_path types_path = fd_path(types);
	open_options.btf_custom_path = options->btf_path ?: types_path.text;
	tracer->rungs = rungs;
	tracer->log = options->log;
	tracer->clock_offset_ns = proc_clock_offset_ns();
	tracer->skeleton = offcpu_bpf__open_opts(&open_options);
	if (!tracer->skeleton)
		return error_os(errno, "cannot open the BPF program");

	struct wire_settings *settings = &tracer->skeleton->rodata->settings;
	*settings = options->settings;
	settings->stacks_at_switch_out = rungs.resume == RESUME_SWITCH_OUT;
	settings->adopt_at_switch = options->finds_running_tasks && !has_btf;
	choose_programs(tracer, options, features);
	TRY(size_maps(tracer, options));
	if (has_btf)
		TRY(give_kernel_types(tracer->skeleton->obj, types));
	if (load(tracer->skeleton->skeleton) < 0)
		return error_os(errno, "cannot load the BPF program");
	TRY(learn_layout(tracer));
	TRY(attach_hooks(tracer, features));
	*out = TAKE(tracer);
	return NULL;
}

static struct error *open_at(const struct tracer_options *options, struct kernel_features *features,
			     struct rungs rungs, struct tracer **out)
{
	AUTO(error_free)
	struct error *err = open_with(options, features, rungs, parallel_load, out);

	if (!err)
		return NULL;
	log_detail(options->log, "%s; trying one program at a time, to learn why", err->message);
	return open_with(options, features, rungs, bpf_object__load_skeleton, out);
}

static struct error *require(struct kernel_features *features, enum kernel_feature feature)
{
	int code = kernel_feature_probe(features, feature);

	if (code == EMFILE || code == ENFILE || code == ENOMEM)
		return error_os(code, "cannot probe the kernel");
	return code ? error_new("%s", kernel_feature_detail(features, feature)) : NULL;
}

struct error *tracer_check(const char *btf_path, struct kernel_features *features,
			   const struct log *log)
{
	ROUTE_LIBBPF_LOG(log);

	TRY(require(features, KERNEL_BPF));
	TRY(require(features, KERNEL_MEMORY_READS));
	if (!btf_path)
		return require(features, KERNEL_BTF);

	struct btf *btf = btf__parse(btf_path, NULL);
	if (!btf)
		return error_advise(error_os(errno, "cannot read BTF from %s", btf_path),
				    "--btf takes raw BTF, or a vmlinux with a .BTF section");
	btf__free(btf);
	return NULL;
}

static struct error *check_rungs(struct kernel_features *features, struct rungs rungs)
{
	static const enum kernel_feature resume_needs[RESUME_END] = {
		[RESUME_SCHED_EXIT] = KERNEL_SCHED_EXIT,
		[RESUME_FENTRY] = KERNEL_FENTRY,
		[RESUME_KPROBE] = KERNEL_KPROBE,
		[RESUME_SWITCH_OUT] = KERNEL_BPF,
	};
	enum kernel_feature needs[] = {
		rungs.state == STATE_TASK_STORAGE ? KERNEL_TASK_STORAGE : KERNEL_BPF,
		resume_needs[rungs.resume],
	};

	for (size_t i = 0; i < COUNT_OF(needs); i++) {
		struct error *err = require(features, needs[i]);
		if (err)
			return error_wrap(err, "this kernel lacks the rung %s",
					  kernel_feature_name(needs[i]));
	}
	return NULL;
}

static struct error *advise(struct error *err, const struct tracer_options *options)
{
	if (err->os_code == EMFILE || err->os_code == ENOMEM)
		return err;
	if (options->btf_path)
		return error_advise(err, "is %s the BTF of this very kernel?", options->btf_path);
	if (options->rungs.resume || options->rungs.state)
		return error_advise(err, "leave out --rung, or see 'offcpu-rec doctor'");
	return error_advise(err,
			    "-v shows the kernel's reasons, and 'offcpu-rec doctor' what it has");
}

struct error *tracer_open(const struct tracer_options *options, struct kernel_features *features,
			  struct tracer **out)
{
	ROUTE_LIBBPF_LOG(options->log);
	AUTO(error_free) struct error *err = NULL;
	struct rungs forced = options->rungs, rungs;

	/* Whole stacks matter more than a hash lookup does. */
	for (rungs.resume = RESUME_BEST + 1; rungs.resume < RESUME_END; rungs.resume++) {
		for (rungs.state = STATE_BEST + 1; rungs.state < STATE_END; rungs.state++) {
			if ((forced.resume && rungs.resume != forced.resume) ||
			    (forced.state && rungs.state != forced.state))
				continue;
			error_free(TAKE(err));
			err = check_rungs(features, rungs);
			if (!err)
				err = open_at(options, features, rungs, out);
			if (!err)
				return NULL;
			/* A lower rung would hide a shortage that the user can fix. */
			if (err->os_code == EMFILE || err->os_code == ENOMEM)
				return TAKE(err);
			log_detail(options->log, "not %s: %s", rungs_text(rungs).text,
				   err->message);
		}
	}
	return err ? advise(TAKE(err), options) : error_new("no such rung");
}

/* Backwards: to remove the first of a tracepoint's two hooks, the kernel waits a grace period. */
void tracer_detach(struct tracer *tracer)
{
	for (int i = HOOK_COUNT - 1; i >= 0; i--)
		bpf_link__destroy(TAKE(tracer->links[i]));
}

void tracer_free(struct tracer *tracer)
{
	if (!tracer)
		return;
	tracer_detach(tracer);
	offcpu_bpf__destroy(tracer->skeleton);
	free(tracer);
}
