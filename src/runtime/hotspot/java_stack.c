#include "runtime/hotspot/java_stack.h"

#include "runtime/hotspot/code_cache.h"

#define WORD 8
#define MAX_EPILOGUE_STEPS 8
#define MAX_STUBS_IN_A_ROW 4

/* Words below an interpreted frame's pointer, and the register with its place in the bytecode. */
enum {
	SLOT_CALLER_SP = 1,
	SLOT_METHOD = 3,
	SLOT_BYTECODE_X86 = 8,
	SLOT_BYTECODE_ARM = 9,
	REGISTER_BYTECODE_X86 = 13,
	REGISTER_BYTECODE_ARM = 22,
};

struct frame {
	uint64_t pc, sp, fp;
};

struct walk {
	struct vm *vm;
	const struct java_walk_start *start;
	struct java_stack *out;
	size_t proven; /* how many of the frames */
};

static uint64_t stack_word(const struct walk *walk, uint64_t address)
{
	uint64_t word;

	return stack_dump_read(&walk->start->dump, address, &word) ? word : 0;
}

/* The caller of a frame that ends in a frame pointer and a return address. */
static struct frame caller_above(const struct walk *walk, uint64_t sp)
{
	return (struct frame){ stack_word(walk, sp - WORD) & walk->start->arch->address_mask, sp,
			       stack_word(walk, sp - 2 * WORD) };
}

static struct java_frame *next_frame(const struct walk *walk)
{
	return &walk->out->frames[walk->out->depth];
}

static void add_frames(struct walk *walk, const struct frame *frame, size_t count, bool proven)
{
	struct java_stack *out = walk->out;

	while (count--)
		out->places[out->depth++] = (struct java_place){ frame->pc, frame->sp, count };
	if (proven)
		walk->proven = out->depth;
}

/* The interpreter saves its place before a call. Between calls, only a register has it. */
static uint32_t find_bytecode_index(const struct walk *walk, const struct frame *frame,
				    struct bytecode bytecode, bool is_first)
{
	bool x86 = walk->start->arch->elf_machine == EM_X86_64;
	uint64_t slot = frame->fp - (x86 ? SLOT_BYTECODE_X86 : SLOT_BYTECODE_ARM) * WORD, address;

	if (!is_first ||
	    !registers_get(&walk->start->registers,
			   x86 ? REGISTER_BYTECODE_X86 : REGISTER_BYTECODE_ARM, &address) ||
	    address - bytecode.start >= bytecode.size)
		address = stack_word(walk, slot);
	return address - bytecode.start < bytecode.size ? (uint32_t)(address - bytecode.start)
							: NO_BYTECODE;
}

static bool step_interpreted(struct walk *walk, struct frame *frame, bool is_first)
{
	uint64_t method = stack_word(walk, frame->fp - SLOT_METHOD * WORD);
	struct bytecode bytecode = method_bytecode(walk->vm, method);
	uint32_t index = find_bytecode_index(walk, frame, bytecode, is_first);
	bool is_native = !bytecode.size;

	if (frame->fp < frame->sp + SLOT_BYTECODE_X86 * WORD ||
	    (index == NO_BYTECODE && !is_native) ||
	    !method_describe(walk->vm, method, index, next_frame(walk)))
		return false;
	add_frames(walk, frame, 1, !is_native);

	/* An adapter may have moved a compiled caller's stack pointer. */
	uint64_t caller_sp = stack_word(walk, frame->fp - SLOT_CALLER_SP * WORD);
	*frame = caller_above(walk, frame->fp + 2 * WORD);
	frame->sp = caller_sp;
	return true;
}

static bool add_compiled(struct walk *walk, const struct code_blob *blob, struct frame *frame,
			 bool is_first)
{
	uint64_t place;
	size_t count = 0;

	if (blob->kind == BLOB_COMPILED_METHOD) {
		if (code_blob_is_deoptimized(walk->vm, blob, frame->pc, &place))
			frame->pc = stack_word(walk, frame->sp + place);
		/* What is noted at an address holds for the call that ends there. */
		if (!is_first || walk->start->after_call)
			count = code_blob_frames(walk->vm, blob, frame->pc, next_frame(walk),
						 JAVA_MAX_FRAMES - walk->out->depth);
	}
	if (count) {
		add_frames(walk, frame, count, true);
		return true;
	}
	/* Elsewhere the method is known, but not what is inlined into it. Only a leaf stops there.
	 */
	if ((blob->kind == BLOB_COMPILED_METHOD && walk->out->depth) ||
	    !method_describe(walk->vm, code_blob_method(walk->vm, blob), NO_BYTECODE,
			     next_frame(walk)))
		return false;
	add_frames(walk, frame, 1, false);
	return true;
}

/* Whether the frame can be one that has made a call. */
static bool is_at_call(const struct walk *walk, const struct frame *frame)
{
	uint8_t before[MAX_INSTRUCTION_SIZE];
	struct code_blob blob;

	return code_blob_find(walk->vm, frame->pc, &blob) &&
	       (blob.kind == BLOB_INTERPRETER ||
		(target_read(&walk->vm->memory, frame->pc - sizeof(before), before,
			     sizeof(before)) &&
		 walk->start->arch->ends_in_call((struct span){ before, sizeof(before) })));
}

/* The caller of code that has this many bytes on the stack below its return address. */
static struct frame caller_of_partial(const struct walk *walk, const struct frame *frame,
				      uint64_t size)
{
	const struct arch *arch = walk->start->arch;
	struct frame caller = caller_above(walk, frame->sp + size + arch->pushed_by_call);

	if (size)
		return caller;
	caller.fp = frame->fp;
	if (!arch->pushed_by_call &&
	    !registers_get(&walk->start->registers, arch->link, &caller.pc))
		caller.pc = 0;
	return caller;
}

/* How much of its frame the code has still to give up, where it is about to return. */
static bool is_in_epilogue(const struct walk *walk, uint64_t pc, uint64_t *size)
{
	uint8_t code[MAX_INSTRUCTION_SIZE];
	struct instruction next;

	*size = 0;
	for (unsigned i = 0; i < MAX_EPILOGUE_STEPS; i++, pc += next.size) {
		if (!target_read(&walk->vm->memory, pc, code, sizeof(code)) ||
		    !walk->start->arch->decode((struct span){ code, sizeof(code) }, pc, &next))
			break;
		if (next.flow == FLOW_RETURN)
			return true;
		if (next.effect != STACK_ADD ||
		    (next.flow != FLOW_NEXT && next.flow != FLOW_BRANCH))
			break;
		*size += (uint64_t)next.amount;
	}
	return false;
}

/* For code that may not have its whole frame. What this finds has yet to prove itself. */
static struct frame caller_of_interrupted(const struct walk *walk, const struct code_blob *blob,
					  const struct frame *frame)
{
	uint64_t size;

	if (is_in_epilogue(walk, frame->pc, &size))
		return caller_of_partial(walk, frame, size);
	for (size = 0; size <= WORD && (frame->pc < blob->frame_complete || !blob->frame_size);
	     size += WORD) {
		struct frame caller = caller_of_partial(walk, frame, size);

		if (is_at_call(walk, &caller))
			return caller;
	}
	return caller_above(walk,
			    blob->frame_size ? frame->sp + blob->frame_size : frame->fp + 2 * WORD);
}

static bool step(struct walk *walk, struct frame *frame, bool is_first)
{
	struct code_blob blob;

	if (!code_blob_find(walk->vm, frame->pc, &blob))
		return false;
	if (blob.kind == BLOB_INTERPRETER)
		return step_interpreted(walk, frame, is_first);
	if (blob.kind != BLOB_STUB && !add_compiled(walk, &blob, frame, is_first))
		return false;
	if (blob.kind == BLOB_STUB && is_first)
		walk->out->stub = vm_intern(walk->vm, blob.name);

	if (is_first && !walk->start->after_call)
		*frame = caller_of_interrupted(walk, &blob, frame);
	else if (blob.frame_size)
		*frame = caller_above(walk, frame->sp + blob.frame_size);
	else if (is_first)
		*frame = caller_above(walk, frame->fp + 2 * WORD);
	else
		return false;
	return true;
}

void java_stack_walk(struct vm *vm, const struct java_walk_start *start, struct java_stack *out)
{
	const struct arch *arch = start->arch;
	struct walk walk = { .vm = vm, .start = start, .out = out };
	struct frame frame = { 0 };

	out->depth = out->entry_fp = 0;
	out->stub = NULL;
	registers_get(&start->registers, arch->pc, &frame.pc);
	registers_get(&start->registers, arch->sp, &frame.sp);
	registers_get(&start->registers, arch->fp, &frame.fp);
	for (size_t steps = 0;
	     out->depth < JAVA_MAX_FRAMES && steps < out->depth + MAX_STUBS_IN_A_ROW; steps++) {
		uint64_t sp = frame.sp;

		if (frame.pc == vm->layout.call_stub_return && frame.fp > sp) {
			out->entry_fp = frame.fp;
			return;
		}
		if (!step(&walk, &frame, !steps) || frame.sp < sp + !!steps)
			break;
	}
	out->depth = walk.proven;
}
