#include "unwind/unwinder.h"

#include <sys/mman.h>

#include "unwind/dwarf_expression.h"
#include "unwind/unwind_table.h"

#define WORD 8
#define SMALLEST_PAGE 4096
#define FRAME_RECORD_SIZE (2 * WORD)

struct unwinder {
	struct machine *machine;
	struct locator *locator;
	struct unwind_tables tables;
};

struct frame {
	struct registers registers;
	uint64_t pc;
	bool after_call;
	bool sp_is_bound; /* the true stack pointer may be higher */
	bool in_jit;
	struct code_site site;
};

struct walk {
	struct unwinder *unwinder;
	const struct unwind_input *input;
	const struct arch *arch;
	struct unwound_stack *out;
};

struct error *unwinder_new(struct machine *machine, struct locator *locator, struct unwinder **out)
{
	struct unwinder *unwinder = calloc(1, sizeof(*unwinder));

	if (!unwinder)
		return error_no_memory();
	unwinder->machine = machine;
	unwinder->locator = locator;
	*out = unwinder;
	return NULL;
}

void unwinder_free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	unwind_tables_release(&unwinder->tables);
	free(unwinder);
}

/* False where the address is not in code. */
static bool place_frame(const struct walk *walk, struct frame *frame, uint64_t pc, bool after_call)
{
	struct unwinder *unwinder = walk->unwinder;
	struct process *process = walk->input->process;
	const struct mapping *mapping = machine_find_mapping(
		unwinder->machine, process, PERF_RECORD_MISC_USER, pc - after_call);

	frame->pc = pc;
	frame->after_call = after_call;
	if (!mapping || !(mapping->prot & PROT_EXEC))
		return false;
	frame->site = (struct code_site){ .source = { unwinder->locator, process, mapping->file },
					  .offset = pc - mapping->start + mapping->file_offset };
	frame->in_jit = mapping->file->kind == FILE_ANONYMOUS;
	if (!frame->in_jit)
		unwind_tables_find(&unwinder->tables, walk->arch, &frame->site);
	return true;
}

/* For an address that no table vouches for. */
static bool place_checked_caller(const struct walk *walk, struct frame *caller, uint64_t pc)
{
	return place_frame(walk, caller, pc & walk->arch->address_mask, true) &&
	       (!caller->site.table || code_site_is_return(&caller->site));
}

/* .NET's precompiled code is in files that are not ELF, and keeps frame pointers as its JIT does.
 */
static bool is_assembly(const struct file *file)
{
	const char *extension = strrchr(file->path, '.');

	return extension && strcmp(extension, ".dll") == 0;
}

/* NULL in a file that cannot be read, where not even the frame pointer can be trusted. */
static const struct frame_rule *rule_of(const struct frame *frame)
{
	static const struct frame_rule jit = { .kind = FRAME_UNKNOWN };

	if (frame->site.table)
		return code_site_rule(&frame->site, frame->after_call);
	return frame->in_jit || is_assembly(frame->site.source.file) ? &jit : NULL;
}

/* Gives the value, or for a load its address. */
static inline bool evaluate(const struct walk *walk, const struct value_rule *rule,
			    const struct registers *registers, uint64_t *out)
{
	if (rule->kind == VALUE_EXPRESSION || rule->kind == VALUE_LOAD_EXPRESSION)
		return dwarf_expression_evaluate(rule->ops, rule->op_count, registers,
						 &walk->input->dump, out);
	if (!registers_get(registers, rule->base, out))
		return false;
	*out += (uint64_t)rule->offset;
	return true;
}

static void restore(const struct walk *walk, const struct value_rule *rule,
		    const struct frame *frame, struct registers *caller)
{
	const struct arch *arch = walk->arch;
	uint64_t value;
	bool known = evaluate(walk, rule, &frame->registers, &value);

	if (known && (rule->kind == VALUE_LOAD || rule->kind == VALUE_LOAD_EXPRESSION)) {
		/* Tables go on listing a register that an epilogue has already popped. */
		if (!frame->after_call && value < frame->registers.values[arch->sp] &&
		    rule->target != arch->pc)
			return;
		known = stack_dump_read(&walk->input->dump, value, &value);
	}
	if (known)
		registers_set(caller, rule->target, value);
	else
		registers_forget(caller, rule->target);
}

static bool find_cfa(const struct walk *walk, const struct frame_rule *rule,
		     const struct frame *frame, uint64_t *cfa)
{
	const struct arch *arch = walk->arch;
	int64_t slot;

	if (!frame->sp_is_bound || !rule->has_frame_record ||
	    !frame_rule_slot(rule, arch->fp, &slot))
		return evaluate(walk, &rule->cfa, &frame->registers, cfa);
	/* The rule says how far below the CFA the frame record is, and we know where that is. */
	if (!registers_get(&frame->registers, arch->fp, cfa))
		return false;
	*cfa -= (uint64_t)slot;
	return true;
}

static bool step_by_rule(const struct walk *walk, const struct frame_rule *rule,
			 struct frame *frame, struct frame *caller)
{
	const struct arch *arch = walk->arch;
	uint64_t sp = frame->registers.values[arch->sp], cfa, pc;
	bool signal = rule->kind == FRAME_SIGNAL;

	registers_forget(&frame->registers, BASE_CFA);
	if (!find_cfa(walk, rule, frame, &cfa) || (!signal && cfa < sp + frame->after_call))
		return false;
	caller->registers = frame->registers;
	caller->sp_is_bound = false;
	if (rule->derived)
		caller->registers.known &= UINT64_C(1) << arch->fp | UINT64_C(1) << arch->link;
	registers_forget(&caller->registers, arch->pc);
	registers_set(&caller->registers, arch->sp, cfa);
	registers_set(&frame->registers, BASE_CFA, cfa);
	for (size_t i = 0; i < rule->count; i++)
		restore(walk, &rule->saved[i], frame, &caller->registers);

	if (!registers_get(&caller->registers, rule->return_register, &pc))
		return false;
	if (!signal)
		registers_forget(&caller->registers, arch->link);
	if (rule->derived || (frame->sp_is_bound && !signal))
		return place_checked_caller(walk, caller, pc);
	return place_frame(walk, caller, pc & arch->address_mask, !signal);
}

static bool step_by_record(const struct walk *walk, uint64_t record, uint64_t caller_fp,
			   struct frame *caller)
{
	uint64_t pc;

	caller->registers.known = 0;
	registers_set(&caller->registers, walk->arch->fp, caller_fp);
	registers_set(&caller->registers, walk->arch->sp, record + FRAME_RECORD_SIZE);
	/* Unless a call pushes the return address, the record may be anywhere in its frame. */
	caller->sp_is_bound = !walk->arch->pushed_by_call;
	return stack_dump_read(&walk->input->dump, record + WORD, &pc) &&
	       place_checked_caller(walk, caller, pc);
}

static bool step_by_frame_pointer(const struct walk *walk, const struct frame *frame,
				  struct frame *caller)
{
	uint64_t fp, caller_fp;

	return registers_get(&frame->registers, walk->arch->fp, &fp) && fp % WORD == 0 &&
	       fp >= frame->registers.values[walk->arch->sp] &&
	       stack_dump_read(&walk->input->dump, fp, &caller_fp) &&
	       step_by_record(walk, fp, caller_fp, caller);
}

/* Python's trampolines have a frame of two words, but not all of them make it a frame record. */
static bool step_over_trampoline(const struct walk *walk, const struct frame *frame,
				 struct frame *caller)
{
	uint64_t sp = frame->registers.values[walk->arch->sp], fp = 0;

	registers_get(&frame->registers, walk->arch->fp, &fp);
	return walk->arch->pushed_by_call && fp != sp && step_by_record(walk, sp, fp, caller) &&
	       caller->site.table && code_site_is_python(&caller->site);
}

/* Go's runtime has saved the place where it left the goroutine, as a frame that stands for this. */
static bool step_to_goroutine(const struct walk *walk, const struct frame *frame,
			      struct frame *caller)
{
	const struct unwind_input *input = walk->input;
	const struct stack_dump *goroutine = input->dump.second;
	struct frame left = { 0 };

	if (!input->goroutine_pc ||
	    frame->registers.values[walk->arch->sp] - goroutine->address < goroutine->bytes.size ||
	    !place_frame(walk, &left, input->goroutine_pc, false) || !left.site.table)
		return false;
	registers_set(&left.registers, walk->arch->sp, goroutine->address);

	const struct frame_rule *rule = rule_of(&left);
	return rule->kind == FRAME_CALLED && step_by_rule(walk, rule, &left, caller);
}

/* On entry, `other` is the frame that this one called, if there is one. */
static bool step(const struct walk *walk, const struct frame_rule *rule, struct frame *frame,
		 struct frame *other)
{
	if (rule->switches_stack && step_to_goroutine(walk, frame, other))
		return true;
	if (rule->kind != FRAME_UNKNOWN) {
		if (step_by_rule(walk, rule, frame, other))
			return true;
		/* Code without tables may leave by odd ways, yet keep a frame pointer. */
		if (!rule->derived)
			return false;
	} else if (frame->in_jit && frame->after_call && other->site.table &&
		   code_site_is_python(&other->site) && step_over_trampoline(walk, frame, other)) {
		return true;
	}
	return step_by_frame_pointer(walk, frame, other);
}

/* False where there is no room. */
static bool emit(const struct walk *walk, const struct frame *frame, const struct frame_rule *rule)
{
	struct unwound_stack *out = walk->out;
	/* Readers take one from all but the leaf; these two are at the very start of their code. */
	bool no_call = !frame->after_call || (rule && rule->kind == FRAME_SIGNAL);
	uint64_t sp = 0;

	registers_get(&frame->registers, walk->arch->sp, &sp);
	return unwound_stack_add(out, frame->pc + (out->depth && no_call), sp);
}

/* The place in the kernel's walk of the return address in the frame's record, or its depth. */
static size_t join_kernel_walk(const struct walk *walk, const struct frame *frame)
{
	const struct unwind_input *input = walk->input;
	uint64_t wanted, fp;

	if (!registers_get(&frame->registers, walk->arch->fp, &wanted) ||
	    wanted < frame->registers.values[walk->arch->sp] ||
	    !registers_get(&input->registers, walk->arch->fp, &fp))
		return input->kernel_walk_depth;
	for (size_t index = 1; index < input->kernel_walk_depth; index++) {
		if (fp == wanted)
			return index;
		if (!stack_dump_read(&input->dump, fp, &fp))
			break;
	}
	return input->kernel_walk_depth;
}

/* A function may save the frame pointer beside its return address, yet not set it. */
static bool points_at_own_record(const struct walk *walk, const struct frame *frame,
				 const struct frame_rule *rule)
{
	uint64_t cfa;
	int64_t slot;

	return !frame_rule_slot(rule, walk->arch->fp, &slot) ||
	       !find_cfa(walk, rule, frame, &cfa) ||
	       cfa + (uint64_t)slot == frame->registers.values[walk->arch->fp];
}

/* Past the dump, the kernel's walk is good for as long as each function keeps a frame record. */
static void follow_kernel_walk(const struct walk *walk, struct frame *frame,
			       const struct frame_rule *rule)
{
	if (!points_at_own_record(walk, frame, rule))
		return;

	size_t joint = join_kernel_walk(walk, frame);
	registers_forget(&frame->registers, walk->arch->sp);
	for (size_t i = joint; i < walk->input->kernel_walk_depth; i++) {
		if (!(rule->has_frame_record || rule->kind == FRAME_UNKNOWN) ||
		    !place_checked_caller(walk, frame, walk->input->kernel_walk[i]))
			return;
		rule = rule_of(frame);
		if (!emit(walk, frame, rule) || !rule)
			return;
		walk->out->whole = rule->kind == FRAME_OUTERMOST;
	}
}

/* A coroutine begins with a return address of zero. A page that was not copied is all zeros. */
static bool begins_coroutine(const struct walk *walk, const struct frame *frame,
			     const struct frame_rule *rule)
{
	const struct stack_dump *dump = &walk->input->dump;
	uint64_t cfa, word;
	int64_t offset;

	if (rule->kind != FRAME_CALLED || rule->derived || frame->sp_is_bound ||
	    !find_cfa(walk, rule, frame, &cfa) ||
	    !frame_rule_slot(rule, rule->return_register, &offset))
		return false;

	uint64_t slot = cfa + (uint64_t)offset;
	if (!stack_dump_read(dump, slot, &word) || word)
		return false;
	while (!word && slot % SMALLEST_PAGE >= WORD && stack_dump_read(dump, slot - WORD, &word))
		slot -= WORD;
	return word;
}

static bool is_new_thread(const struct walk *walk, const struct frame *frame)
{
	return frame->site.table && walk->arch->may_be_new_thread(&frame->registers) &&
	       code_site_follows_clone(&frame->site);
}

/* False where no runtime knows the frame's code. */
static bool walk_jit(const struct walk *walk, const struct frame *frame, struct frame *caller)
{
	const struct jit_walker *jit = &walk->input->jit;
	struct registers registers = frame->registers;

	if (!frame->in_jit || !jit->walk ||
	    !jit->walk(jit->context, walk->input, &registers, walk->out))
		return false;
	*caller = (struct frame){ .registers = registers };
	return true;
}

static bool place_jit_caller(const struct walk *walk, struct frame *caller)
{
	uint64_t pc;

	caller->sp_is_bound = !walk->arch->pushed_by_call;
	return registers_get(&caller->registers, walk->arch->pc, &pc) &&
	       place_checked_caller(walk, caller, pc);
}

static void walk_frames(const struct walk *walk, struct frame *frame, struct frame *other)
{
	const struct frame_rule *rule = rule_of(frame);

	while (emit(walk, frame, rule) && rule) {
		walk->out->whole = rule->kind == FRAME_OUTERMOST;
		if (walk->out->whole)
			return;
		if (walk_jit(walk, frame, other)) {
			if (!place_jit_caller(walk, other))
				return;
		} else if (!step(walk, rule, frame, other)) {
			walk->out->whole = begins_coroutine(walk, frame, rule);
			if (!walk->out->whole)
				follow_kernel_walk(walk, frame, rule);
			return;
		}

		struct frame *callee = frame;
		frame = other;
		other = callee;
		registers_set(&frame->registers, walk->arch->pc, frame->pc);
		rule = rule_of(frame);
	}
}

void unwinder_run(struct unwinder *unwinder, const struct unwind_input *input,
		  struct unwound_stack *out)
{
	struct walk walk = { unwinder, input, input->arch, out };
	struct frame leaf = { .registers = input->registers }, spare = { 0 };
	uint64_t pc, sp;

	out->whole = false;
	out->depth = 0;
	unwind_tables_trim(&unwinder->tables);
	if (!registers_get(&input->registers, walk.arch->pc, &pc))
		return;
	if (!place_frame(&walk, &leaf, pc, false) ||
	    !registers_get(&input->registers, walk.arch->sp, &sp)) {
		emit(&walk, &leaf, NULL);
		return;
	}

	/* It has its parent's registers, but none of its frames. */
	if (is_new_thread(&walk, &leaf))
		out->whole = emit(&walk, &leaf, NULL);
	else
		walk_frames(&walk, &leaf, &spare);
}
