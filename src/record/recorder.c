#include "record/recorder.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "base/thread.h"
#include "record/host/proc.h"
#include "record/stream/command_notes.h"
#include "record/stream/drain_thread.h"
#include "record/stream/late_describe.h"
#include "record/stream/live_record.h"
#include "record/stream/scheduler_notes.h"
#include "record/stream/sideband_filter.h"
#include "record/stream/synthesize.h"
#include "record/stream/translate.h"

/* Our process, two helpers and the command; and our three threads. */
#define UNWANTED_IDS 7
/* For the files that are mapped, the cache and the task iterator. */
#define SPARE_DESCRIPTORS 32
#define USUAL_DESCRIPTORS 1024
#define SYMBOLS_PRIORITY (-15)
/* No dump may take more of a ring than this share. */
#define DUMPS_PER_RING 4
#define DEFAULT_THRESHOLD_NS NS_PER_MS
/* Samples a second. One thread unwinds those of all CPUs. */
#define MAX_RATE_OF_CPU 1000
#define MAX_RATE_OF_MACHINE 32000

/* NOLINTNEXTLINE(misc-redundant-expression): two headers have it */
_Static_assert(LARGEST_DUMP_SIZE == WIRE_MAX_DUMP_SIZE, "the option's limit is the wire's");

struct recorder {
	struct recorder_options options;
	struct locator *locator;
	struct events events;
	struct tracer *tracer;
	struct tool *chain;
	struct drain drain;
	struct drain_thread *runner;
};

struct recorder_options recorder_defaults(const struct target *target, const struct log *log)
{
	return (struct recorder_options){ .target = target,
					  .threshold_ns = DEFAULT_THRESHOLD_NS,
					  .states = ALL_WAIT_STATES,
					  .max_dump_size = LARGEST_DUMP_SIZE,
					  .log = log };
}

static bool finds_running_tasks(const struct target *target)
{
	return target_is_everyone(target) || target_names_tasks(target);
}

static struct tracer_options tracer_options_for(const struct recorder *recorder)
{
	const struct recorder_options *options = &recorder->options;
	const struct target *target = options->target;
	uint64_t ns_per_sample =
		MAX(NS_PER_S / MAX_RATE_OF_CPU,
		    NS_PER_S / MAX_RATE_OF_MACHINE * recorder->events.evlist.cpu_count);

	return (struct tracer_options){
		.settings = { .threshold_ns = options->threshold_ns,
			      .anonymous = options->anonymous,
			      .ns_per_sample = options->threshold_is_fixed ? 0 : ns_per_sample,
			      .spares_preemptions = !options->threshold_is_fixed &&
						    options->states == ALL_WAIT_STATES,
			      .cgroup_id = target->cgroup_id,
			      .tick_ns = options->tick_ns,
			      .uid = target->uid,
			      .command_pid = options->command_pid,
			      .max_dump_size = MIN(options->max_dump_size,
						   recorder->events.ring_size / DUMPS_PER_RING),
			      .states = options->states,
			      .everyone = target_is_everyone(target),
			      .by_uid = target->by_uid,
			      .by_cpu = target->cpus.count > 0,
			      .has_filter = target_has_filter(target),
			      .cgroup_is_v1 = target->cgroup_is_v1 },
		.target_count = target->pids.count + target->tids.count + UNWANTED_IDS,
		.finds_running_tasks = finds_running_tasks(target),
		.rungs = options->rungs,
		.btf_path = options->btf_path,
		.log = options->log,
	};
}

static struct error *connect_cpus(struct recorder *recorder)
{
	const cpu_list *selected = &recorder->options.target->cpus;
	struct evlist *evlist = &recorder->events.evlist;
	int cpu_end;

	/* Waits on a CPU that has no ring are still seen, and counted as lost. */
	TRY(cpu_list_possible_end(&cpu_end));
	ARRAY_FOR_EACH(cpu, *selected)
		if (*cpu < cpu_end)
			TRY(tracer_set_cpu(recorder->tracer,
					   &(struct open_event){ .fd = -1, .cpu = *cpu }, true));
	EVLIST_FOR_EACH(event, evlist, LIVE_OUTPUT)
		TRY(tracer_set_cpu(recorder->tracer, event, cpu_list_has(selected, event->cpu)));
	if (recorder->options.tick_ns)
		EVLIST_FOR_EACH(event, evlist, LIVE_CLOCK)
			TRY(tracer_attach_tick(recorder->tracer, event));
	return NULL;
}

static void tell_of_rungs(const struct recorder *recorder, struct kernel_features *features)
{
	const struct recorder_options *options = &recorder->options;
	struct rungs rungs = tracer_rungs(recorder->tracer);

	log_detail(options->log, "rungs: %s", rungs_text(rungs).text);
	if (rungs.resume == RESUME_SWITCH_OUT && !options->rungs.resume)
		log_warning(options->log,
			    "this kernel has no hook at resume, so user stacks need frame pointers "
			    "and each switch costs more; see 'offcpu-rec doctor'");
	if (finds_running_tasks(options->target) && !kernel_has(features, KERNEL_BTF))
		log_warning(options->log,
			    "without the kernel's own BTF, a task that already runs is "
			    "found only once it wakes or leaves a CPU");
}

static struct error *check_spare_descriptors(void)
{
	int fds[SPARE_DESCRIPTORS], count = 0;

	while (count < SPARE_DESCRIPTORS && (fds[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
		count++;

	struct error *err =
		count < SPARE_DESCRIPTORS
			? error_os(errno, "cannot keep %d descriptors spare", SPARE_DESCRIPTORS)
			: NULL;
	while (count)
		close(fds[--count]);
	return err;
}

/* To grow the table of descriptors that several threads share, the kernel waits a grace period. */
static void grow_descriptor_table(void)
{
	AUTO_CLOSE int any = open("/", O_PATH | O_CLOEXEC);
	AUTO_CLOSE UNUSED int last = fcntl(any, F_DUPFD_CLOEXEC, USUAL_DESCRIPTORS - 1);
}

static void *read_kernel_symbols(void *kernel)
{
	struct kallsyms *symbols = NULL;

	/* With an empty cache no part of the start takes longer. */
	setpriority(PRIO_PROCESS, gettid(), SYMBOLS_PRIORITY);
	error_free(running_kernel_symbols(kernel, &symbols)); /* its first user will say why */
	kallsyms_free(symbols);
	running_kernel_keep(kernel);
	return NULL;
}

static struct error *open_in_kernel(struct recorder *recorder, struct kernel_features *features)
{
	const struct recorder_options *options = &recorder->options;
	struct events_options events = { .ring_pages = options->ring_pages,
					 .tick_ns = options->tick_ns,
					 .fallback = options->fallback,
					 .open_threads = options->open_threads,
					 .log = options->log };

	TRY(events_open(&events, &recorder->events));
	/* libbpf takes a probe that ran out of descriptors for a feature that the kernel lacks. */
	TRY(check_spare_descriptors());

	struct tracer_options tracer = tracer_options_for(recorder);
	TRY(tracer_open(&tracer, features, &recorder->tracer));
	return connect_cpus(recorder);
}

struct error *recorder_open(const struct recorder_options *options, struct locator *locator,
			    struct recorder **out)
{
	AUTO(recorder_free) struct recorder *recorder = calloc(1, sizeof(*recorder));
	struct kernel_features features = { 0 };
	pthread_t symbols_reader;

	if (!recorder)
		return error_no_memory();
	recorder->options = *options;
	recorder->locator = locator;
	if (target_names_tasks(options->target))
		recorder->options.command_pid = 0;

	TRY(tracer_check(options->btf_path, &features, options->log));
	if (!proc_is_ours())
		return error_new("/proc is missing, or is that of another pid namespace; mount one "
				 "with 'mount -t proc proc /proc'");
	grow_descriptor_table();
	if (locator)
		TRY(thread_start(&symbols_reader, "offcpu-symbols", read_kernel_symbols,
				 locator_kernel(locator)));

	struct error *err = open_in_kernel(recorder, &features);
	if (locator)
		pthread_join(symbols_reader, NULL);
	TRY(err);
	tell_of_rungs(recorder, &features);
	*out = TAKE(recorder);
	return NULL;
}

struct rungs recorder_rungs(const struct recorder *recorder)
{
	return tracer_rungs(recorder->tracer);
}

static struct error *choose_tasks(struct recorder *recorder)
{
	const struct target *target = recorder->options.target;
	struct tracer *tracer = recorder->tracer;
	const uint32_t unwanted[UNWANTED_IDS] = {
		getpid(),
		recorder->options.command_pid,
		recorder->options.wrapper_pid,
		recorder->options.relay_pid,
		/* A program may record itself, but not us within it. */
		queue_thread_id(recorder->drain.queue) | WIRE_TARGET_THREAD,
		pins_thread_id(locator_pins(recorder->locator)) | WIRE_TARGET_THREAD,
		drain_thread_id(recorder->runner) | WIRE_TARGET_THREAD,
	};

	for (size_t i = 0; i < COUNT_OF(unwanted); i++)
		if (unwanted[i])
			TRY(tracer_want(tracer, unwanted[i], false));
	ARRAY_FOR_EACH(pid, target->pids)
		TRY(tracer_want(tracer, *pid, true));
	ARRAY_FOR_EACH(tid, target->tids)
		TRY(tracer_want(tracer, *tid | WIRE_TARGET_THREAD, true));
	return NULL;
}

/* Records go: members, queue, and on the queue's thread gate, translate and the caller's chain. */
static struct error *build_chain(struct recorder *recorder, struct sideband_filter **sideband)
{
	const struct recorder_options *options = &recorder->options;
	struct sideband_filter_options who = { .target = options->target,
					       .command_pid = options->command_pid,
					       .wrapper_pid = options->wrapper_pid,
					       .relay_pid = options->relay_pid,
					       .event = recorder->events.wait,
					       .pins = locator_pins(recorder->locator) };
	struct queue *queue;

	TRY(translator_tool_push(&recorder->chain,
				 &(struct translator_options){ .events = &recorder->events,
							       .locator = recorder->locator,
							       .machine = options->machine,
							       .args = options->args,
							       .anonymous = options->anonymous }));
	TRY(scheduler_notes_tool_push(&recorder->chain, recorder->events.wait));
	if (target_has_filter(options->target))
		TRY(late_describe_tool_push(&recorder->chain, recorder->events.wait));
	TRY(queue_tool_push(&recorder->chain, &queue));
	TRY(sideband_filter_tool_push(&recorder->chain, &who, sideband));
	recorder->drain = (struct drain){
		.events = &recorder->events,
		.tracer = recorder->tracer,
		.chain = recorder->chain,
		.queue = queue,
		/* The kernel cannot walk another task's frames, so these always get a dump. */
		.open_waits = { .tracer = recorder->tracer,
				.max_dump_size = options->max_dump_size ? options->max_dump_size
									: LARGEST_DUMP_SIZE,
				.log = options->log },
	};
	return drain_init(&recorder->drain);
}

static struct error *begin(struct recorder *recorder)
{
	const struct recorder_options *options = &recorder->options;
	struct short_text rungs = rungs_text(tracer_rungs(recorder->tracer));
	struct note note = { .kind = NOTE_BEGIN,
			     .time = tracer_now_ns(recorder->tracer),
			     .begin = { .command_pid = options->command_pid,
					.states = options->states,
					.threshold_ns = options->threshold_ns,
					.rungs = rungs.text } };

	TRY(tracer_start(recorder->tracer, note.time));
	TRY(pass_note(recorder->chain, recorder->events.wait, &note));
	return drain_end_round(&recorder->drain);
}

struct error *recorder_start(struct recorder *recorder, struct tool *chain)
{
	const struct recorder_options *options = &recorder->options;
	struct sideband_filter *sideband;

	recorder->chain = chain;
	TRY(build_chain(recorder, &sideband));
	TRY(events_announce(&recorder->events, recorder->chain));
	TRY(command_notes_describe_host(recorder->chain, options->argv, options->command,
					options->anonymous ? ARGS_NONE : options->args));
	TRY(synthesize_kernel(locator_kernel(recorder->locator), recorder->events.wait,
			      options->log, recorder->chain));
	TRY(drain_end_round(&recorder->drain));
	TRY(queue_wait(recorder->drain.queue));
	TRY(drain_thread_new(&recorder->drain, recorder->locator, options->forget_interval_ns,
			     &recorder->runner));
	TRY(check_spare_descriptors()); /* better now than once the command has run */
	TRY(choose_tasks(recorder));

	/* Enabled first, so that nothing falls between /proc's account and the kernel's. */
	TRY(evlist_enable(&recorder->events.evlist));
	TRY(sideband_filter_add_running(sideband));
	TRY(begin(recorder));
	drain_thread_tell(recorder->runner, DRAIN_RUN);
	return NULL;
}

int recorder_failure_fd(const struct recorder *recorder)
{
	return drain_thread_failure_fd(recorder->runner);
}

void recorder_checkpoint(struct recorder *recorder, bool requested_by_user)
{
	drain_thread_tell(recorder->runner,
			  requested_by_user ? DRAIN_REQUESTED_CHECKPOINT : DRAIN_TIMED_CHECKPOINT);
}

struct error *recorder_stop(struct recorder *recorder)
{
	struct error *err = drain_thread_stop(recorder->runner);

	if (!err)
		err = drain_to_the_end(&recorder->drain);
	tracer_detach(recorder->tracer);
	return err ? err : recorder->chain->finish(recorder->chain);
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	drain_thread_free(recorder->runner);
	tracer_free(recorder->tracer);
	drain_release(&recorder->drain);
	tool_destroy(recorder->chain);
	events_release(&recorder->events);
	free(recorder);
}
