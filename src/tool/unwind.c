#include "tool/unwind.h"

#include "base/array.h"
#include "runtime/runtimes.h"
#include "runtime/script_writer.h"

#define DUMP_FIELDS (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)
#define WORD sizeof(uint64_t)

/* An event whose samples have dumps, and the one that we pass on in its place. */
struct conversion {
	const struct event *from;
	struct event *to;
};

struct unwind {
	struct tool tool;
	struct machine *machine;
	struct unwinder *unwinder;
	struct unwind_counts *counts, unwanted_counts;
	const struct arch *arch;
	ARRAY(struct conversion) conversions;
	ARRAY(uint64_t) callchain;
	struct buffer scratch;
	struct unwound_stack stack;
	/* Of a live stream. */
	struct runtimes *runtimes;
	struct script_writer script_writer;
	struct script_stack script, holder_script;
	struct buffer sections, raw;
};

static struct error *convert_event(const struct event *event, struct event **out)
{
	TRY(event_clone(event, out));

	struct perf_event_attr *attr = &(*out)->attr;
	attr->sample_type = (attr->sample_type & ~(uint64_t)DUMP_FIELDS) | PERF_SAMPLE_CALLCHAIN;
	attr->sample_regs_user = 0;
	attr->sample_stack_user = 0;
	attr->exclude_callchain_user = 0;
	return NULL;
}

/* Gives NULL for an event that stays as it is. */
static struct error *find_conversion(struct unwind *unwind, const struct event *event,
				     const struct event **out)
{
	*out = NULL;
	if (!event || (event->attr.sample_type & DUMP_FIELDS) != DUMP_FIELDS)
		return NULL;
	/* Searched from the event's own place, where it is unless a source has several alike. */
	for (size_t i = 0, count = unwind->conversions.count; i < count; i++) {
		const struct conversion *known =
			&unwind->conversions.items[(event->index + i) % count];

		if (known->from == event) {
			*out = known->to;
			return NULL;
		}
	}

	AUTO(event_free) struct event *converted = NULL;
	TRY(convert_event(event, &converted));
	if (!ARRAY_PUSH(unwind->conversions, (struct conversion){ event, converted }))
		return error_no_memory();
	*out = TAKE(converted);
	return NULL;
}

static void read_registers(const struct arch *arch, uint64_t mask, const struct sample *sample,
			   struct registers *out)
{
	struct cursor c = cursor_over(sample->user_regs.data, sample->user_regs.size, sample->swap);

	for (; mask; mask &= mask - 1) {
		size_t number = (size_t)__builtin_ctzll(mask);
		uint64_t value = cursor_u64(&c);

		if (number < arch->perf_register_count && arch->from_perf[number] != NO_REGISTER)
			registers_set(out, arch->from_perf[number], value);
	}
}

/* Copies the sample's callchain, and gives the place where its user part begins. */
static size_t copy_callchain(struct unwind *unwind, const struct sample *sample)
{
	size_t depth = sample_depth(sample), user = depth;

	for (size_t i = 0; i < depth; i++) {
		unwind->callchain.items[i] = sample_frame(sample, i);
		if (unwind->callchain.items[i] == PERF_CONTEXT_USER && user == depth)
			user = i;
	}
	return user;
}

static struct error *find_arch(struct unwind *unwind)
{
	const char *name = machine_arch(unwind->machine);

	if (!unwind->arch)
		unwind->arch = arch_named(name);
	if (!unwind->arch)
		return error_new(
			"stack dumps of x86-64 and arm64 can be unwound, but not those of %s",
			name[0] ? name : "this machine");
	return NULL;
}

/* In an exec or an exit, the registers outlive the memory that they point into. */
static bool has_user_stack(struct unwind *unwind, const struct thread *thread,
			   const struct unwind_input *input)
{
	if (input->dump.bytes.size || !thread)
		return true;
	return !thread->exited &&
	       machine_find_mapping(unwind->machine, input->process, PERF_RECORD_MISC_USER,
				    input->registers.values[unwind->arch->pc]);
}

/* False where the task has no user stack just now. */
static bool make_input(struct unwind *unwind, const struct event *event,
		       const struct sample *sample, size_t user, struct unwind_input *input)
{
	const struct thread *thread = machine_find_thread(unwind->machine, sample->who.tid);
	size_t depth = sample_depth(sample);

	*input = (struct unwind_input){
		.arch = unwind->arch,
		.process = thread && thread->process->pid == sample->who.pid
				   ? thread->process
				   : machine_find_process(unwind->machine, sample->who.pid),
		.kernel_walk = unwind->callchain.items + user + 1,
		.kernel_walk_depth = user < depth ? depth - user - 1 : 0,
	};
	read_registers(unwind->arch, event->attr.sample_regs_user, sample, &input->registers);
	input->dump = (struct stack_dump){ .address = input->registers.values[unwind->arch->sp],
					   .bytes = sample->user_stack,
					   .swap = sample->swap };
	if (sample->user_regs_abi != PERF_SAMPLE_REGS_ABI_64) /* only the leaf is sure */
		registers_forget(&input->registers, unwind->arch->sp);
	return !sample->user_regs_abi || has_user_stack(unwind, thread, input);
}

/* A sample without registers has only the kernel's walk by frame pointers. */
static void find_native_frames(struct unwind *unwind, const struct sample *sample,
			       const struct unwind_input *input)
{
	if (sample->user_regs_abi) {
		unwinder_run(unwind->unwinder, input, &unwind->stack);
		return;
	}
	unwind->stack.depth = 0;
	for (size_t i = 0; i < input->kernel_walk_depth; i++)
		unwound_stack_add(&unwind->stack, input->kernel_walk[i], 0);
}

static struct error *walk_stack(struct unwind *unwind, const struct event *converted,
				const struct sample *sample, const struct unwind_input *input)
{
	if (!unwind->runtimes) {
		find_native_frames(unwind, sample, input);
		return NULL;
	}

	struct wait_payload wait;
	struct runtime_sample live = { .event = converted,
				       .who = sample->who,
				       .wait = wait_payload_parse(sample, &wait) ? &wait : NULL,
				       .sections = payload_sections(sample),
				       .input = *input,
				       .native = &unwind->stack,
				       .script = &unwind->script,
				       .holder_script = &unwind->holder_script,
				       .next = unwind->tool.delegate,
				       .stored = &unwind->sections };

	unwind->script.depth = unwind->holder_script.depth = 0;
	TRY(runtimes_prepare(unwind->runtimes, &live));
	find_native_frames(unwind, sample, &live.input);
	TRY(runtimes_add_frames(unwind->runtimes, &live));
	return script_writer_store(&unwind->script_writer, &live, &unwind->sections);
}

/* Gives the number of entries. */
static size_t append_user_frames(struct unwind *unwind, uint64_t *entries)
{
	const struct unwound_stack *stack = &unwind->stack;
	size_t count = 1 + stack->depth;

	entries[0] = PERF_CONTEXT_USER;
	memcpy(entries + 1, stack->frames, stack->depth * WORD);
	if (!stack->whole && stack->depth)
		entries[count++] = PERF_CONTEXT_USER;
	*(stack->whole ? &unwind->counts->whole : &unwind->counts->cut) += 1;
	return count;
}

/* Puts the unwound frames in the place of the callchain's user part. */
static struct error *replace_user_frames(struct unwind *unwind, const struct record *rec,
					 const struct event *converted, struct sample *sample)
{
	enum {
		MARKS = 4
	}; /* the kernel's context and leaf, the user's context, a cut */

	TRY(find_arch(unwind));
	if (!ARRAY_RESERVE(unwind->callchain, sample_depth(sample) + UNWIND_MAX_FRAMES + MARKS))
		return error_no_memory();

	uint64_t *entries = unwind->callchain.items;
	size_t depth = copy_callchain(unwind, sample);
	struct unwind_input input;
	bool walked = make_input(unwind, rec->event, sample, depth, &input);
	if (walked)
		TRY(walk_stack(unwind, converted, sample, &input));
	if (!sample->user_regs_abi)
		return NULL;
	/* A live sample of user code has its leaf only in the registers. */
	if (!sample->ip && record_cpumode(rec) == PERF_RECORD_MISC_USER)
		sample->ip = input.registers.values[unwind->arch->pc];
	if (!(rec->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN) &&
	    record_cpumode(rec) == PERF_RECORD_MISC_KERNEL) {
		entries[depth++] = PERF_CONTEXT_KERNEL;
		entries[depth++] = sample->ip;
	}

	if (walked)
		depth += append_user_frames(unwind, entries + depth);

	sample->callchain = (struct span){ (const uint8_t *)entries, depth * WORD };
	sample->swap = false; /* now true of the callchain, the only field that is read by it */
	return NULL;
}

/* Puts the script frames in the place of what was captured for them. */
static struct error *replace_sections(struct unwind *unwind, struct sample *sample)
{
	TRY(buffer_check(&unwind->sections));
	buffer_clear(&unwind->raw);
	payload_rebuild(&unwind->raw, sample,
			(struct span){ unwind->sections.data, unwind->sections.size });
	sample->raw = (struct span){ unwind->raw.data, unwind->raw.size };
	return buffer_check(&unwind->raw);
}

static bool has_captured_frames(const struct unwind *unwind, const struct sample *sample)
{
	return unwind->runtimes && section_find(payload_sections(sample), SECTION_CAPTURED_PYTHON,
						&(struct cursor){ 0 });
}

static struct error *pass_sample(struct unwind *unwind, const struct record *rec,
				 const struct event *converted)
{
	struct sample sample;
	struct record changed;

	TRY(sample_parse(rec, &sample));
	buffer_clear(&unwind->sections);
	/* A kernel thread has no user registers, and a guest's are those of its host. */
	if ((sample.user_regs_abi && !cpumode_is_guest(record_cpumode(rec))) ||
	    has_captured_frames(unwind, &sample))
		TRY(replace_user_frames(unwind, rec, converted, &sample));
	if (unwind->runtimes)
		TRY(replace_sections(unwind, &sample));
	TRY(sample_build(&unwind->scratch, converted, rec->misc, &sample, &changed));
	changed.offset = rec->offset;
	return tool_pass(&unwind->tool, &changed);
}

static struct error *unwind_record(struct tool *self, const struct record *rec)
{
	struct unwind *unwind = container_of(self, struct unwind, tool);
	const struct event *converted;

	if (rec->type == RECORD_CAPTURED && unwind->runtimes)
		return runtimes_update(unwind->runtimes, rec);
	TRY(find_conversion(unwind, rec->event, &converted));
	if (converted && rec->type == PERF_RECORD_SAMPLE)
		return pass_sample(unwind, rec, converted);

	struct record changed = *rec;
	changed.event = converted ?: rec->event;
	TRY(tool_pass(self, &changed));
	if (!unwind->runtimes || rec->type == PERF_RECORD_SAMPLE)
		return NULL;
	if (rec->type == RECORD_FORGET)
		script_writer_forget(&unwind->script_writer);
	return runtimes_update(unwind->runtimes, &changed);
}

static void unwind_destroy(struct tool *self)
{
	struct unwind *unwind = container_of(self, struct unwind, tool);

	tool_destroy(self->delegate);
	ARRAY_FOR_EACH(conversion, unwind->conversions)
		event_free(conversion->to);
	free(unwind->conversions.items);
	free(unwind->callchain.items);
	buffer_release(&unwind->scratch);
	buffer_release(&unwind->sections);
	buffer_release(&unwind->raw);
	script_writer_release(&unwind->script_writer);
	runtimes_free(unwind->runtimes);
	unwinder_free(unwind->unwinder);
	free(unwind);
}

struct error *unwind_tool_push(struct tool **chain, struct machine *machine,
			       struct locator *locator, struct unwind_counts *counts)
{
	AUTO_FREE struct unwind *unwind = calloc(1, sizeof(*unwind));

	if (!unwind)
		return error_no_memory();
	TRY(unwinder_new(machine, locator, &unwind->unwinder));
	unwind->tool = (struct tool){ unwind_record, tool_finish_delegate, unwind_destroy, NULL };
	unwind->machine = machine;
	unwind->counts = counts ? counts : &unwind->unwanted_counts;
	tool_push(chain, &TAKE(unwind)->tool);
	return NULL;
}

struct error *unwind_tool_push_live(struct tool **chain, struct machine *machine,
				    struct locator *locator, const struct log *log)
{
	AUTO(runtimes_free) struct runtimes *runtimes = NULL;

	TRY(runtimes_new(&(struct runtime_context){ machine, locator, log }, &runtimes));
	TRY(unwind_tool_push(chain, machine, locator, NULL));
	container_of(*chain, struct unwind, tool)->runtimes = TAKE(runtimes);
	return NULL;
}
