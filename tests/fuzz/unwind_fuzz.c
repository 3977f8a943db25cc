/*
 * An ELF file, mapped whole: its unwind tables, its code and Go's table. The file's last bytes are
 * also the stack, and each walk starts somewhere in its code.
 */
#include "mapped_file.h"
#include "objfile/elf_file.h"
#include "unwind/unwinder.h"

#define STACK_ADDRESS 0x7ffc0000
#define STACK_WORDS 64
#define WALKS 24

/* Most words point into the code or the stack, as those of a real stack do. */
static uint64_t make_word(const struct elf_segment *code, struct cursor *bytes)
{
	uint64_t value = cursor_u16(bytes);

	if (value % 4 == 0)
		return STACK_ADDRESS + value / 4 % STACK_WORDS * 8;
	return value % 4 == 1 ? value - 1 : MAPPED_AT + code->offset + value / 4 % code->size;
}

static void walk_segment(struct unwinder *unwinder, struct unwind_input *input,
			 const struct elf_segment *code, const uint8_t *data, size_t size)
{
	static struct unwound_stack stack;
	uint64_t words[STACK_WORDS];
	size_t tail = MIN(size, 2 * STACK_WORDS);
	struct cursor bytes = cursor_over(data + size - tail, tail, false);

	for (size_t i = 0; i < STACK_WORDS; i++)
		words[i] = make_word(code, &bytes);
	for (unsigned i = 0; i < input->arch->register_count; i++)
		registers_set(&input->registers, i, words[i]);
	registers_set(&input->registers, input->arch->sp, STACK_ADDRESS);
	input->dump = (struct stack_dump){ .address = STACK_ADDRESS,
					   .bytes = { (void *)words, sizeof(words) } };
	input->kernel_walk = words;
	input->kernel_walk_depth = STACK_WORDS;
	for (uint64_t i = 0; i < WALKS; i++) {
		registers_set(&input->registers, input->arch->pc,
			      MAPPED_AT + code->offset + code->size / WALKS * i);
		unwinder_run(unwinder, input, &stack);
		if (!stack.depth || stack.depth > UNWIND_MAX_FRAMES)
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_MAPPED_FILE struct mapped_file mapped = mapped_file_new(data, size);
	AUTO(elf_file_free) struct elf_file *file = elf_file_from_fd(fuzz_file(data, size));
	AUTO(unwinder_free) struct unwinder *unwinder = NULL;
	struct unwind_input input = { .arch = file ? arch_of_elf(file->machine) : NULL,
				      .process = mapped.process };

	if (!input.arch || unwinder_new(mapped.machine, mapped.locator, &unwinder))
		return 0;
	for (size_t i = 0; i < MIN(file->segments.count, 4); i++)
		if (file->segments.items[i].executable && file->segments.items[i].size)
			walk_segment(unwinder, &input, &file->segments.items[i], data, size);
	return 0;
}
