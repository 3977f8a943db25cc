#include "record/stream/translate.h"

#include "base/units.h"
#include "record/events/user_regs.h"
#include "record/stream/command_notes.h"
#include "record/stream/kernel_frames.h"
#include "record/stream/live_record.h"
#include "record/stream/scheduler_notes.h"
#include "record/stream/wait_objects.h"
#include "record/stream/wait_reasons.h"
#include "record/stream/wire_call.h"
#include "runtime/interface/runtime.h"

/* A wait names its waker once it has run again, which a long run queue can delay. */
#define WAKERS_REMEMBERED 16384

_Static_assert((int)WIRE_STOPPED == WAIT_STOPPED && (int)WIRE_PREEMPTED == WAIT_PREEMPTED &&
		       (int)WIRE_CLIPPED_END == WAIT_CLIPPED_END &&
		       (int)WIRE_FIRST_RUN == WAIT_FIRST_RUN &&
		       (int)WIRE_THROTTLED == WAIT_THROTTLED,
	       "states and flags are passed on as they are");

/* What the frames said of one CPU's latest wakers. Their ids count up, and so go round this. */
struct judged_wakers {
	struct judged_waker {
		uint16_t lap;
		uint8_t source; /* enum wake_source */
	} recent[WAKERS_REMEMBERED];
};

/* The later parts of a dump, while its record is still to come. */
struct dump_parts {
	uint64_t time_ns;
	struct buffer bytes;
};

struct translator {
	struct tool tool;
	const struct events *events;
	struct kernel_frames kernel;
	struct table wakers; /* by CPU */
	struct table parts;  /* by thread and kind of part */
	struct command_notes commands;
	struct wait_objects objects;
	bool keeps_objects;
	struct buffer callchain, raw, sections, dump, scratch;
};

struct parts_key {
	uint32_t tid, kind;
};

static void drop_parts(struct translator *translator, struct dump_parts *parts)
{
	buffer_release(&parts->bytes);
	table_remove(&translator->parts, parts);
}

static struct error *keep_part(struct translator *translator, const struct wire_record *wire)
{
	struct parts_key key = { wire->tid, wire->kind };
	struct dump_parts *parts =
		table_intern(&translator->parts, &key, sizeof(key), sizeof(*parts), NULL);

	if (!parts)
		return error_no_memory();
	if (parts->time_ns != wire->time_ns)
		buffer_clear(&parts->bytes);
	parts->time_ns = wire->time_ns;
	buffer_put(&parts->bytes, wire + 1, wire->dump_size);
	return buffer_check(&parts->bytes);
}

static struct span whole_dump(struct translator *translator, const struct wire_record *wire)
{
	struct span dump = { (const uint8_t *)wire + wire_size_without_dump(wire),
			     wire->dump_size };
	struct parts_key key = { wire->tid,
				 wire->kind == WIRE_WAIT ? WIRE_WAIT_PART : WIRE_OTHER_PART };
	struct dump_parts *parts = table_find(&translator->parts, &key, sizeof(key));

	if (parts && parts->time_ns == wire->time_ns && dump.size == WIRE_PART_SIZE) {
		buffer_clear(&translator->dump);
		buffer_put(&translator->dump, dump.data, dump.size);
		buffer_put(&translator->dump, parts->bytes.data, parts->bytes.size);
		if (!translator->dump.failed)
			dump = (struct span){ translator->dump.data, translator->dump.size };
	}
	if (parts)
		drop_parts(translator, parts);
	return dump;
}

/* Completes a sample with the record's stacks, and passes it on. */
static struct error *pass_sample(struct translator *translator, const struct wire_record *wire,
				 const struct event *event, struct sample *sample, bool user_too)
{
	const uint64_t *kernel = wire_kernel_frames(wire);
	size_t kernel_count = wire_kernel_depth(wire);
	const uint64_t *user = kernel + kernel_count;
	size_t skipped = wire->kind == WIRE_TICK ? 0
						 : kernel_frames_of_tracer(&translator->kernel,
									   kernel, kernel_count);
	struct buffer *chain = &translator->callchain;
	uint64_t regs[WIRE_MAX_REGS];
	struct record rec;

	buffer_clear(chain);
	if (kernel_count) {
		buffer_u64(chain, PERF_CONTEXT_KERNEL);
		buffer_put(chain, kernel + skipped, (kernel_count - skipped) * sizeof(*kernel));
		sample->ip = kernel[skipped];
	}
	if (user_too && wire->user_size) {
		buffer_u64(chain, PERF_CONTEXT_USER);
		buffer_put(chain, user, wire->user_size);
		sample->ip = kernel_count ? sample->ip : user[0];
	}
	if (user_too && wire->regs_size) {
		user_regs_convert(user + wire->user_size / sizeof(*user), regs, sample);
		sample->user_stack = whole_dump(translator, wire);
	}
	TRY(buffer_check(chain));
	TRY(buffer_check(&translator->sections));
	TRY(buffer_check(&translator->raw));

	bool in_user = !kernel_count && (chain->size || sample->user_regs_abi);
	sample->who.id = event == translator->events->wait && wire->sample_id ? wire->sample_id
									      : event->ids[0];
	sample->who.time = wire->time_ns;
	sample->who.cpu = wire->cpu;
	sample->callchain = (struct span){ chain->data, chain->size };
	sample->raw = (struct span){ translator->raw.data, translator->raw.size };
	TRY(sample_build(&translator->scratch, event,
			 in_user ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL, sample, &rec));
	return tool_pass(&translator->tool, &rec);
}

/* The record's sections so far, and what was captured of its task for a runtime. */
static struct span sections_with_captures(struct translator *translator,
					  const struct wire_record *wire)
{
	struct span rest = wire_sections(wire), bytes;

	for (uint32_t kind; wire_next_section(&rest, &kind, &bytes);)
		if (kind == WIRE_PYTHON_SECTIONS)
			section_append(&translator->sections, SECTION_CAPTURED_PYTHON, bytes.data,
				       bytes.size);
	return (struct span){ translator->sections.data, translator->sections.size };
}

/* Passes on those sections that are records in their own right. */
static struct error *pass_facts(struct translator *translator, const struct wire_record *wire)
{
	struct span rest = wire_sections(wire), bytes;

	for (uint32_t kind; wire_next_section(&rest, &kind, &bytes);) {
		if (kind == WIRE_COMMAND)
			TRY(command_notes_pass_exec(&translator->commands, wire, bytes,
						    translator->tool.delegate));
		else if (kind > WIRE_PYTHON_SECTIONS)
			TRY(tool_pass(&translator->tool,
				      &(struct record){ .type = RECORD_CAPTURED,
							.misc = (uint16_t)kind,
							.data = bytes.data,
							.size = bytes.size,
							.time = wire->time_ns }));
	}
	return NULL;
}

static enum wake_source guessed_source(const struct wire_waker *waker)
{
	return waker->flags & WIRE_WAKER_IN_INTERRUPT ? WAKE_INTERRUPT : WAKE_TASK;
}

static uint16_t lap_of(const struct wire_waker *waker)
{
	return (uint16_t)(waker->id / WAKERS_REMEMBERED);
}

static struct error *remember_source(struct translator *translator, const struct wire_waker *waker,
				     enum wake_source source)
{
	uint32_t cpu = waker->id >> WIRE_WAKER_CPU_SHIFT;
	struct judged_wakers *judged =
		table_intern(&translator->wakers, &cpu, sizeof(cpu), sizeof(*judged), NULL);

	if (!judged)
		return error_no_memory();
	judged->recent[waker->id % WAKERS_REMEMBERED] =
		(struct judged_waker){ lap_of(waker), source };
	return NULL;
}

static enum wake_source recall_source(const struct translator *translator,
				      const struct wire_waker *waker)
{
	uint32_t cpu = waker->id >> WIRE_WAKER_CPU_SHIFT;
	const struct judged_wakers *judged = table_find(&translator->wakers, &cpu, sizeof(cpu));
	const struct judged_waker *entry =
		judged ? &judged->recent[waker->id % WAKERS_REMEMBERED] : NULL;

	if (waker->id && entry && entry->lap == lap_of(waker) && entry->source != WAKE_UNKNOWN)
		return entry->source;
	return guessed_source(waker);
}

static struct error *translate_waker(struct translator *translator, const struct wire_record *wire)
{
	const struct wire_waker *waker = &wire->waker;
	enum wake_source source = kernel_frames_wake_source(
		&translator->kernel, wire_kernel_frames(wire), wire_kernel_depth(wire));

	if (source == WAKE_UNKNOWN)
		source = guessed_source(waker);
	TRY(remember_source(translator, waker, source));
	if (source == WAKE_TIMER) /* all have the same stack */
		return NULL;

	/* Any other is filed under the task that it woke, so that no bystander enters the file. */
	bool recorded = source == WAKE_TASK && waker->flags & WIRE_WAKER_RECORDED;
	struct sample sample = { .who.pid = recorded ? waker->pid : wire->pid,
				 .who.tid = recorded ? waker->tid : wire->tid,
				 .period = 1 };
	struct waker_payload payload = { .id = waker->id };

	if (recorded)
		payload.sections = sections_with_captures(translator, wire);
	waker_payload_build(&translator->raw, &payload);
	return pass_sample(translator, wire, translator->events->waker, &sample, recorded);
}

static void name_waker(const struct translator *translator, const struct wire_waker *waker,
		       struct wait_payload *wait)
{
	static const char *const names[] = { [WAKE_TIMER] = "[timer]",
					     [WAKE_DISK] = "[disk]",
					     [WAKE_NETWORK] = "[network]",
					     [WAKE_INTERRUPT] = "[interrupt]" };
	enum wake_source source = recall_source(translator, waker);

	wait->waker_id = source == WAKE_TIMER ? 0 : waker->id;
	if (source != WAKE_TASK) {
		wait->waker_kind = source == WAKE_TIMER ? WAKER_TIMER : WAKER_INTERRUPT;
		snprintf(wait->waker_comm, sizeof(wait->waker_comm), "%s", names[source]);
		return;
	}
	wait->waker_kind = waker->flags & WIRE_WAKER_RECORDED ? WAKER_TASK : WAKER_OUTSIDE;
	wait->waker_pid = waker->pid;
	wait->waker_tid = waker->tid;
	/* Another pid namespace's names are not ours to record. */
	if (waker->pid || waker->flags & WIRE_WAKER_KERNEL_THREAD)
		snprintf(wait->waker_comm, sizeof(wait->waker_comm), "%.16s",
			 (const char *)waker->comm);
	else
		snprintf(wait->waker_comm, sizeof(wait->waker_comm), "[outside]");
}

static struct error *translate_wait(struct translator *translator, const struct wire_record *wire)
{
	struct wait_payload wait = { .state = wire->wait.state,
				     .flags = wire->wait.flags,
				     .begin_ns = wire->wait.begin_ns,
				     .woken_ns = wire->wait.woken_ns,
				     .runqueue_ns = wire->wait.runqueue_ns };
	struct sample sample = { .who.pid = wire->pid,
				 .who.tid = wire->tid,
				 .period = wire->wait.period_ns };

	if (wire->wait.waker.flags & WIRE_WAKER_KNOWN)
		name_waker(translator, &wire->wait.waker, &wait);

	struct wait_call call;
	if (wait_reasons_judge(&translator->kernel, wire, &call))
		wait_call_build(&translator->sections, &call);
	if (translator->keeps_objects)
		TRY(wait_objects_add(&translator->objects, wire, &wait, call.reason,
				     &translator->sections));
	const struct wire_call *made = wire_call_of(wire);
	if (made && made->ready_data) /* for a runtime, which knows whose it is */
		section_append(&translator->sections, SECTION_CAPTURED_READY_DATA,
			       &made->ready_data, sizeof(made->ready_data));
	scheduler_notes_add_taker(wire, &translator->sections);
	wait.sections = sections_with_captures(translator, wire);
	wait_payload_build(&translator->raw, &wait);
	return pass_sample(translator, wire, translator->events->wait, &sample, true);
}

static struct error *translate_totals(struct translator *translator, const struct wire_record *wire)
{
	struct note note = { .kind = NOTE_THREAD,
			     .time = wire->time_ns,
			     .thread = { .pid = wire->pid,
					 .tid = wire->tid,
					 .waits = wire->totals.waits,
					 .off_cpu_ns = wire->totals.off_cpu_ns,
					 .runqueue_ns = wire->totals.runqueue_ns,
					 .cpu_ns = wire->totals.cpu_ns } };

	return pass_note(translator->tool.delegate, translator->events->wait, &note);
}

/* Those whose record was lost. */
static void drop_parts_before(struct translator *translator, uint64_t time_ns)
{
	TABLE_FOR_EACH(struct dump_parts, parts, &translator->parts)
		if (parts->time_ns + NS_PER_S < time_ns)
			drop_parts(translator, parts);
}

static struct error *translate_record(struct tool *self, const struct record *rec)
{
	struct translator *translator = container_of(self, struct translator, tool);

	if (rec->type != RECORD_WIRE) {
		TRY(tool_pass(self, rec));
		return command_notes_follow(&translator->commands, rec, self->delegate);
	}

	const struct wire_record *wire = wire_of(rec);
	drop_parts_before(translator, wire->time_ns);
	buffer_clear(&translator->raw);
	buffer_clear(&translator->sections);
	TRY(pass_facts(translator, wire));
	switch (wire->kind) {
	case WIRE_WAIT:
		return translate_wait(translator, wire);
	case WIRE_WAKER:
		return translate_waker(translator, wire);
	case WIRE_TICK:
		tick_payload_build(&translator->raw, sections_with_captures(translator, wire));
		return pass_sample(translator, wire, translator->events->tick,
				   &(struct sample){ .who.pid = wire->pid,
						     .who.tid = wire->tid,
						     .period = wire->tick_ns },
				   true);
	case WIRE_TOTALS:
		return translate_totals(translator, wire);
	case WIRE_FACT:
		return NULL;
	default:
		return keep_part(translator, wire);
	}
}

static void translate_destroy(struct tool *self)
{
	struct translator *translator = container_of(self, struct translator, tool);

	drop_parts_before(translator, UINT64_MAX);
	table_release(&translator->wakers);
	kernel_frames_release(&translator->kernel);
	command_notes_release(&translator->commands);
	wait_objects_release(&translator->objects);
	buffer_release(&translator->callchain);
	buffer_release(&translator->raw);
	buffer_release(&translator->sections);
	buffer_release(&translator->dump);
	buffer_release(&translator->scratch);
	tool_destroy(self->delegate);
	free(translator);
}

struct error *translator_tool_push(struct tool **chain, const struct translator_options *options)
{
	struct translator *translator = calloc(1, sizeof(*translator));
	if (!translator)
		return error_no_memory();

	translator->tool =
		(struct tool){ translate_record, tool_finish_delegate, translate_destroy, NULL };
	translator->events = options->events;
	translator->kernel.locator = options->locator;
	translator->commands = (struct command_notes){ .event = options->events->wait,
						       .mode = options->args,
						       .off = options->anonymous };
	translator->objects = (struct wait_objects){ .variables.locator = options->locator,
						     .machine = options->machine };
	translator->keeps_objects = !options->anonymous;
	tool_push(chain, &translator->tool);
	return NULL;
}
