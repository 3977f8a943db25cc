/*
 * The memory of a CPython process, walked with the layout that the first byte picks. The same bytes
 * are then tried as code objects off the wire, and as a recording's script frames.
 */
#include "fuzz.h"
#include "runtime/python/codes.h"
#include "runtime/python/lines.h"
#include "runtime/script_reader.h"

typedef struct target *python_handle;
#define PYTHON_STEP static
#define PYTHON_BOUND(value) ((void)0)
#include <python_walk.h>

struct target {
	struct span memory;
	struct python_walk *walk;
	struct wire_python_stack *stack;
	uint8_t *codes;
};

PYTHON_INLINE struct python_walk *python_walk_of(python_handle target)
{
	return target->walk;
}

PYTHON_INLINE struct wire_python_stack *python_stack_of(python_handle target)
{
	return target->stack;
}

PYTHON_INLINE __u8 *python_codes_of(python_handle target)
{
	return target->codes;
}

/* The input repeats through most of the address space, so that most pointers lead somewhere. */
PYTHON_INLINE bool python_read(python_handle target, void *to, __u32 size, __u64 from)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)to)[i] = target->memory.data[(from + i) % target->memory.size];
	return from >> 56 != 0xff;
}

static void add_codes(struct python_codes *codes, const void *sent, size_t size)
{
	if (python_codes_add(codes, (struct span){ sent, size }, 0))
		abort();
}

static void name_frames(const struct python_codes *codes, const struct wire_python_stack *stack)
{
	for (size_t i = 0; i < (size_t)stack->depth + stack->holder_depth; i++) {
		const struct python_code *code = python_codes_find(codes, stack->frames[i].code);

		if (code && strlen(code->name) + strlen(code->file) > code->size)
			abort();
		if (code)
			python_line_at(python_layouts[stack->layout].first_minor, code,
				       stack->frames[i].instruction);
	}
}

static void walk_memory(struct span memory, struct python_codes *codes)
{
	AUTO_FREE struct python_walk *walk = calloc(1, sizeof(*walk));
	AUTO_FREE struct wire_python_stack *stack = malloc(sizeof(*stack));
	AUTO_FREE uint8_t *sent = malloc(WIRE_PYTHON_MAX_CODES_SIZE);
	struct target target = { memory, walk, stack, sent };

	if (!walk || !stack || !sent)
		abort();
	if (!python_find_by_key(&target) && !python_find_unmarked(&target, 0)) {
		walk->layout = memory.data[0] % PYTHON_LAYOUTS;
		walk->frame = 1;
		walk->code_type = 0;
	}
	if (!python_take_stack(&target))
		return;
	python_take_holder(&target, memory.size / 2);
	if (walk->codes_size > WIRE_PYTHON_MAX_CODES_SIZE ||
	    python_stack_size(stack) > sizeof(*stack))
		abort();
	add_codes(codes, sent, walk->codes_size);
	name_frames(codes, stack);
}

static void read_stored(struct span bytes)
{
	struct note note = { .kind = NOTE_SCRIPT_CODE,
			     .fields = { bytes.data, MIN(bytes.size, 4096) } };
	AUTO_BUFFER struct buffer scratch = { 0 };
	struct script_reader *reader = calloc(1, sizeof(*reader));
	struct record rec;

	if (!reader || note_build(&scratch, &(struct event){ 0 }, &note, &rec) ||
	    script_reader_update(reader, &rec))
		abort();
	script_reader_stack(reader, bytes);
	script_reader_release(reader);
	free(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct python_codes codes = { 0 };

	if (!size)
		return 0;
	walk_memory((struct span){ data, size }, &codes);
	add_codes(&codes, data, size);
	python_codes_release(&codes);
	read_stored((struct span){ data, size });
	return 0;
}
