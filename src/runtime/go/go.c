#include "runtime/go/go.h"

#include "base/units.h"
#include "perfdata/goroutines.h"
#include "runtime/go/parked.h"
#include "runtime/go/programs.h"
#include "runtime/go/sleeps.h"
#include "runtime/interface/observer.h"
#include "unwind/load_bias.h"

/* The poller's system call is among a stack's innermost frames. */
#define POLL_IS_WITHIN 5
/* The runtime rounds the poller's timeout down to whole milliseconds. */
#define TIMER_SLACK_NS (2 * NS_PER_MS)
/* The end of a long wait, and so all of its last part, may come this long after the last look. */
#define UNSEEN_END_NS (250 * NS_PER_MS)
#define HANG_NS (500 * NS_PER_MS)

/* An observer's state. */
struct observed_go {
	struct sleeps sleeps;
	const struct file *file;

	/* What a job is asked, and what it answers. */
	uint64_t begin_ns, end_ns;
	bool is_found, is_not_understood, is_forbidden;
	struct sleep sleep;
};

struct go {
	struct runtime_context context;
	struct observers observers;
	struct go_programs programs;
	struct buffer section;
	bool told_of_trouble;
};

static uint64_t look(void *state)
{
	struct observed_go *observed = state;

	return sleeps_look(&observed->sleeps);
}

static void find_job(void *state)
{
	struct observed_go *observed = state;
	const struct sleeps *sleeps = &observed->sleeps;
	const struct sleep *sleep = sleeps_find(sleeps, observed->begin_ns, observed->end_ns);

	observed->is_found =
		sleep && goroutines_copy(&sleep->goroutines, &observed->sleep.goroutines);
	if (sleep) {
		observed->sleep.timer = sleep->timer;
		observed->sleep.last_ns = sleep->last_ns;
	}
	observed->is_forbidden = sleeps->process.memory.os_code == EPERM;
	observed->is_not_understood = !sleeps->process.goroutines &&
				      !sleeps->process.memory.os_code &&
				      sleeps->missed_ns >= observed->begin_ns;
}

static void release(void *state)
{
	struct observed_go *observed = state;

	sleeps_release(&observed->sleeps);
	goroutines_release(&observed->sleep.goroutines);
	free(observed);
}

static struct error *create(const struct runtime_context *context, void **self)
{
	static const struct observer_kind kind = { "Go", look, release };
	struct go *go = calloc(1, sizeof(*go));

	if (!go)
		return error_no_memory();
	go->context = *context;
	go->observers = (struct observers){ .kind = &kind, .log = context->log };
	*self = go;
	return NULL;
}

static void destroy(void *self)
{
	struct go *go = self;

	observers_release(&go->observers);
	go_programs_release(&go->programs);
	buffer_release(&go->section);
	free(go);
}

/* Most mapped files are, and so need not be opened. */
static bool is_library(const char *path)
{
	const char *suffix = strstr(strrchr(path, '/') ?: path, ".so");

	return suffix && (!suffix[3] || suffix[3] == '.');
}

/* Go's compiler and linker only compute, and to watch a build's hundreds of them is not cheap. */
static bool is_build_tool(const char *path)
{
	return strstr(path, "/pkg/tool/linux_");
}

static struct error *on_mmap(struct go *go, const struct record *rec)
{
	struct machine *machine = go->context.machine;
	struct mmap_fields fields;

	TRY(mmap_parse(rec, &fields));
	if (is_library(fields.path) || is_build_tool(fields.path))
		return NULL;

	struct process *process = machine_find_process(machine, fields.pid);
	const struct mapping *mapping =
		machine_find_mapping(machine, process, PERF_RECORD_MISC_USER, fields.start);
	if (!process || !mapping || mapping->file->kind != FILE_REGULAR)
		return NULL;

	const struct go_binary *binary = go_programs_find(
		&go->programs, &(struct elf_source){ go->context.locator, process, mapping->file });
	uint64_t bias;
	if (!binary || !find_load_bias(binary->file, mapping, &bias))
		return NULL;

	struct observed_go *observed = calloc(1, sizeof(*observed));
	if (!observed)
		return error_no_memory();
	observed->sleeps.process = (struct go_process){ .memory.pid = process->pid,
							.program = binary->program,
							.bias = bias };
	observed->file = mapping->file;
	observers_add(&go->observers, process, observed);
	return NULL;
}

static struct error *update(void *self, const struct record *rec)
{
	struct go *go = self;

	if (rec->type == PERF_RECORD_MMAP2)
		return on_mmap(go, rec);
	return observers_update(&go->observers, rec);
}

static bool is_in_poller(const struct go_process *process, const struct unwound_stack *stack)
{
	for (size_t i = 0; i < stack->depth && i < POLL_IS_WITHIN; i++)
		if (go_is_at(process, LANDMARK_POLL, stack->frames[i]))
			return true;
	return false;
}

static bool any_awaits_descriptor(const struct goroutines *goroutines)
{
	ARRAY_FOR_EACH(goroutine, goroutines->parked)
		if (goroutine->poll_descriptor)
			return true;
	return false;
}

static uint64_t sleep_end_ns(const struct runtime_sample *sample)
{
	return sample->wait->woken_ns ?: sample->who.time;
}

/* The goroutine that the wait ended for, or that alone can end it; or NULL. */
static const struct goroutine *find_cause(const struct runtime_sample *sample,
					  const struct sleep *sleep)
{
	const struct wait_payload *wait = sample->wait;
	struct cursor ready;

	if (section_find(sample->sections, SECTION_CAPTURED_READY_DATA, &ready))
		return goroutines_find_polled(&sleep->goroutines, cursor_u64(&ready));

	/* A wait that has ended has no wake either, if the kernel skipped that hook. */
	bool is_open = !wait->woken_ns && wait->flags & WAIT_CLIPPED_END;
	if (is_open ? any_awaits_descriptor(&sleep->goroutines)
		    : sleep->timer.when_ns > sleep_end_ns(sample) + TIMER_SLACK_NS)
		return NULL;
	return goroutines_find(&sleep->goroutines, sleep->timer.goroutine);
}

/* The thread's stack ends where a goroutine, long ago, gave it up. It goes on with this one. */
static void lead_into(struct unwound_stack *stack, const struct goroutines *goroutines,
		      const struct goroutine *goroutine)
{
	stack->whole = goroutine->is_whole;
	for (size_t i = 0; i < goroutine->depth; i++)
		unwound_stack_add(stack, goroutines->frames.items[goroutine->first_frame + i], 0);
}

/* It is still open, or ended for no goroutine: by a signal, or by the timeout of a test. */
static bool may_hang(const struct runtime_sample *sample, const struct sleep *sleep,
		     const struct goroutine *cause)
{
	const struct wait_payload *wait = sample->wait;
	uint64_t end_ns = sleep_end_ns(sample);

	if (sleep->goroutines.one_holds_thread || sleep->last_ns + UNSEEN_END_NS < end_ns)
		return false;
	return wait->flags & (WAIT_CLIPPED_END | WAIT_SIGNALED | WAIT_KILLED) ||
	       (!cause && (wait->flags & WAIT_CLIPPED_BEGIN || end_ns - wait->begin_ns >= HANG_NS));
}

static struct error *explain(struct go *go, struct runtime_sample *sample,
			     const struct sleep *sleep, const struct parked_view *view)
{
	const struct goroutines *all = &sleep->goroutines;
	const char *function = "";
	const struct goroutine *test =
		all->one_holds_thread ? NULL : parked_find_test(view, &function);
	const struct goroutine *cause = find_cause(sample, sleep), *shown = cause ?: test;
	bool hangs = may_hang(sample, sleep, cause);

	if (!shown && hangs && all->parked.count && all->parked.items[0].is_main)
		shown = &all->parked.items[0];
	if (shown)
		lead_into(sample->native, all, shown);

	buffer_clear(&go->section);
	goroutines_section_begin(&go->section, test ? function : "");
	if (hangs)
		parked_list(view, &go->section);
	section_append(sample->stored, SECTION_GOROUTINES, go->section.data, go->section.size);
	return buffer_check(&go->section);
}

static void tell_of_trouble(struct go *go, const struct observed_go *observed)
{
	if ((observed->is_forbidden || observed->is_not_understood) &&
	    !TAKE_LEAVING(go->told_of_trouble, true))
		log_warning(go->context.log, "waits are not named by their goroutines, as %s",
			    observed->is_forbidden
				    ? "the process cannot be read; add CAP_SYS_PTRACE"
				    : "this release of Go is not known");
}

static struct error *add_frames(void *self, struct runtime_sample *sample)
{
	struct go *go = self;
	struct observer *observer = observers_find(&go->observers, sample->input.process);
	if (!observer || !sample->wait || sample->wait->state != WAIT_SLEEP)
		return NULL;

	struct observed_go *observed = observer_state(observer);
	if (!is_in_poller(&observed->sleeps.process, sample->native))
		return NULL;
	observed->begin_ns = sample->wait->begin_ns -
			     (sample->wait->flags & WAIT_CLIPPED_BEGIN ? UNSEEN_END_NS : 0);
	observed->end_ns = sleep_end_ns(sample);
	if (!observer_run_here(observer, find_job))
		return NULL;
	tell_of_trouble(go, observed);

	struct elf_source source = { go->context.locator, sample->input.process, observed->file };
	const struct go_binary *binary =
		observed->is_found ? go_programs_find(&go->programs, &source) : NULL;
	if (!binary)
		return NULL;
	return explain(go, sample, &observed->sleep,
		       &(struct parked_view){ &observed->sleep.goroutines, binary->table,
					      observed->sleeps.process.bias });
}

const struct runtime go_runtime = {
	.language = SCRIPT_GO,
	.create = create,
	.destroy = destroy,
	.update = update,
	.add_frames = add_frames,
};
