/* A JVM's memory: its tables, methods, code, threads and a stack. Its fields lie close together. */
#include "made_up_memory.h"
#include "runtime/hotspot/code_cache.h"
#include "runtime/hotspot/java_threads.h"

#define FIELD_PLACES 6
#define TRIES 8

static void make_layout(struct vm_layout *layout, const uint64_t *words, uint32_t version)
{
	uint64_t fields[sizeof(*layout) / sizeof(uint64_t)];

	for (size_t i = 0; i < COUNT_OF(fields); i++)
		fields[i] = i % FIELD_PLACES * sizeof(uint64_t);
	memcpy(layout, fields, sizeof(*layout));
	layout->version = version;
	layout->call_stub_return = words[0];
	layout->statics.code_heaps = (uintptr_t)&words[1];
	layout->statics.threads = (uintptr_t)&words[2];
}

static void walk_from(struct vm *vm, const uint64_t *words, const uint64_t *registers,
		      const struct arch *arch, bool after_call)
{
	static struct java_stack stack;
	struct java_walk_start start = {
		.arch = arch,
		.dump = { .address = (uintptr_t)words,
			  .bytes = { (const void *)words, MADE_UP_WORDS * sizeof(*words) } },
		.after_call = after_call,
	};

	registers_set(&start.registers, arch->pc, registers[0]);
	registers_set(&start.registers, arch->sp, registers[1]);
	registers_set(&start.registers, arch->fp, registers[2]);
	java_stack_walk(vm, &start, &stack);
	for (size_t i = 0; i < stack.depth; i++)
		if (!stack.frames[i].method[0] || !stack.frames[i].file)
			abort();

	/* The parts too, which a walk seldom reaches by chance. */
	struct code_blob blob = { .address = registers[0], .code = registers[1] };
	method_describe(vm, registers[0], (uint32_t)registers[2] % 4, stack.frames);
	code_blob_frames(vm, &blob, blob.code + registers[2] % 8, stack.frames, TRIES);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint32_t versions[] = { 11, 17, 21, 25 };
	static const char *const texts[] = { "Interpreter", "nmethod", "native nmethod",
					     "Symbol",	    "_length", NULL };
	static struct java_threads threads;
	const uint64_t *words = made_up_memory(data, size, texts);
	struct vm vm = { .memory.pid = (uint32_t)getpid() };
	struct vm_tables tables = { (uintptr_t)&words[3], (uintptr_t)&words[4],
				    (uintptr_t)&words[5] };

	vm_layout_read(&vm.memory, &tables, &vm.layout);
	make_layout(&vm.layout, words, versions[size % COUNT_OF(versions)]);
	for (size_t i = 0; i < TRIES; i++)
		walk_from(&vm, words, words + 6 + 3 * i, i % 4 ? &arch_x86_64 : &arch_arm64, i % 2);
	java_threads_look(&threads, &vm, &arch_x86_64);
	java_threads_name(&threads, words[0], 0, UINT64_MAX);

	java_threads_release(&threads);
	memset(&threads, 0, sizeof(threads));
	target_memory_release(&vm.memory);
	table_release(&vm.names);
	return 0;
}
