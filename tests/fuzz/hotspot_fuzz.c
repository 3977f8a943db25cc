/* A JVM with one thread, whose interpreted method has called a compiled one with another inlined.
 */
#include "damage.h"
#include "runtime/hotspot/java_threads.h"

#define SEGMENT_SHIFT 7
#define SEGMENTS 2
#define CALL_OFFSET 16
#define CALL_STUB_RETURN 0x1000

struct symbol {
	uint16_t length;
	char body[22];
};

struct blob {
	uint64_t name, code, method, handler, scopes;
	uint32_t size, frame_words, zero, pcs, pcs_end, metadata_offset;
	uint64_t metadata;
	int32_t pc_description[4];
	uint8_t scope_bytes[8], instructions[32];
};

static struct image {
	uint64_t heaps, heap_array[2], heap, spaces[5];
	uint8_t segment_map[8];
	struct blob blobs[SEGMENTS];
	char blob_names[SEGMENTS][16];
	uint64_t method;
	struct {
		uint64_t pool;
		uint16_t flags, code_size, name, unused;
		uint8_t code[8], lines[8];
	} constant_part;
	uint64_t klass[2], pool[2], symbols[3];
	struct symbol class_name, method_name, file_name;
	uint64_t threads, thread_list[2], thread_items[3], thread[6], object[2], string[2];
	struct {
		uint64_t header;
		uint32_t length;
		char text[20];
	} thread_name;
	uint64_t counters;
	uint32_t counter_fields[14];
	char counter_name[32];
	uint64_t tables[2], fields[12], stack[24];
} image;

_Static_assert(sizeof(struct blob) == 1 << SEGMENT_SHIFT, "a blob is a segment");

#define IN_BLOB(field) offsetof(struct blob, field)

static const struct vm_layout layout = {
	.version = 17,
	.call_stub_return = CALL_STUB_RETURN,
	.array = { 8 },
	.heap = { .segment_map = 16, .segment_shift = 32, .high = 8 },
	.blob = { IN_BLOB(name), IN_BLOB(size), IN_BLOB(frame_words), IN_BLOB(zero),
		  IN_BLOB(code) },
	.nmethod = { IN_BLOB(method), IN_BLOB(handler), IN_BLOB(handler), IN_BLOB(zero),
		     IN_BLOB(pcs), IN_BLOB(pcs_end), IN_BLOB(scopes), IN_BLOB(metadata_offset), 0,
		     0 },
	.const_method = { .size = 16, .flags = 8, .code_size = 10, .name = 12 },
	.pool = { .size = 16, .length = 8, .source_file = 12 },
	.klass = { .pool = 8 },
	.symbol = { .body = 2 },
	.thread = { .stack_base = 24, .stack_size = 32, .object = 40, .os_thread = 32 },
	.thread_list = { .items = 8 },
};

static void make_code(void)
{
	image.heaps = ADDRESS(image.heap_array);
	image.heap_array[0] = 1;
	image.heap_array[1] = ADDRESS(&image.heap);
	image.heap = ADDRESS(image.spaces);
	image.spaces[0] = ADDRESS(image.blobs);
	image.spaces[1] = ADDRESS(image.blobs + SEGMENTS);
	image.spaces[2] = ADDRESS(image.segment_map);
	image.spaces[4] = SEGMENT_SHIFT;
	for (size_t i = 0; i < SEGMENTS; i++)
		image.blobs[i] = (struct blob){ .name = ADDRESS(image.blob_names[i]),
						.code = ADDRESS(image.blobs[i].instructions),
						.method = ADDRESS(&image.method),
						.scopes = ADDRESS(image.blobs[i].scope_bytes),
						.size = sizeof(struct blob),
						.frame_words = 2,
						.pcs = IN_BLOB(pc_description),
						.pcs_end = IN_BLOB(scope_bytes),
						.metadata_offset = IN_BLOB(metadata),
						.metadata = ADDRESS(&image.method),
						.pc_description = { CALL_OFFSET, 1 },
						.scope_bytes = { 0, 4, 1, 1, 0, 1, 3 } };
}

static void make_method(void)
{
	image.method = ADDRESS(&image.constant_part);
	image.constant_part.pool = ADDRESS(image.pool);
	image.klass[0] = ADDRESS(&image.class_name);
	image.klass[1] = ADDRESS(image.pool);
	image.pool[0] = ADDRESS(image.klass);
	image.pool[1] = 3 | 2ULL << 32;
	image.symbols[1] = ADDRESS(&image.method_name);
	image.symbols[2] = ADDRESS(&image.file_name);
}

static void make_thread(void)
{
	image.threads = ADDRESS(image.thread_list);
	image.thread_list[0] = COUNT_OF(image.thread_items);
	image.thread_list[1] = ADDRESS(image.thread_items);
	for (size_t i = 0; i < COUNT_OF(image.thread_items); i++)
		image.thread_items[i] = ADDRESS(image.thread);
	image.thread[0] = ADDRESS(image.stack);
	image.thread[1] = image.blobs[0].code + CALL_OFFSET;
	image.thread[3] = ADDRESS(image.stack + COUNT_OF(image.stack));
	image.thread[4] = sizeof(image.stack);
	image.thread[5] = ADDRESS(image.object);
	image.object[0] = ADDRESS(image.object);
	image.object[1] = ADDRESS(image.string);
	image.string[1] = ADDRESS(&image.thread_name);

	uint64_t *fp = &image.stack[12];
	image.stack[0] = ADDRESS(fp);
	image.stack[1] = image.blobs[1].code;
	fp[-8] = ADDRESS(&image.constant_part.code[4]);
	fp[-3] = ADDRESS(&image.method);
	fp[-1] = ADDRESS(fp + 2);
	fp[0] = ADDRESS(fp + 8);
	fp[1] = CALL_STUB_RETURN;
}

static void make_image(void)
{
	image = (struct image){
		.blob_names = { "nmethod", "Interpreter" },
		.constant_part = { .flags = 1,
				   .code_size = 8,
				   .name = 1,
				   .lines = { 7, 17, 255, 4, 2 } },
		.class_name = { 6, "a/Shop" },
		.method_name = { 3, "run" },
		.file_name = { 9, "Shop.java" },
		.thread_name = { 0, 17, "Reference Handler" },
		.counters = ADDRESS(image.counter_fields),
		.counter_fields = { [6] = 32, 1, 24, 24 },
		.counter_name = "java.cls.unloadedClasses",
		.tables = { ADDRESS(image.fields), ADDRESS(image.fields) },
		.fields = { ADDRESS(image.blob_names[0]), ADDRESS(image.blob_names[1]) },
	};
	make_code();
	make_method();
	make_thread();
}

static void walk(struct vm *vm, const struct arch *arch, bool after_call, struct java_stack *out)
{
	struct java_walk_start start = {
		.arch = arch,
		.dump = { .address = ADDRESS(image.stack),
			  .bytes = { (const void *)image.stack, sizeof(image.stack) } },
		.after_call = after_call,
	};

	registers_set(&start.registers, arch->sp, image.thread[0]);
	registers_set(&start.registers, arch->pc, image.thread[1]);
	registers_set(&start.registers, arch->fp, image.thread[2]);
	java_stack_walk(vm, &start, out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint32_t versions[] = { 17, 11, 21, 25, 17 };
	static struct java_threads threads;
	static struct java_stack stack;
	struct vm vm = { .memory.pid = (uint32_t)getpid() };
	const uint64_t tables = ADDRESS(image.tables);

	make_image();
	damage(&image, sizeof(image), data, size);
	vm_layout_read(&vm.memory, &(struct vm_tables){ tables, tables + 8 }, &vm.layout);
	vm.layout = layout;
	vm.layout.version = versions[size % COUNT_OF(versions)];
	vm.layout.statics.code_heaps = ADDRESS(&image.heaps);
	vm.layout.statics.threads = ADDRESS(&image.threads);
	vm.layout.statics.counters = ADDRESS(&image.counters);
	java_threads_look(&threads, &vm, &arch_x86_64);
	walk(&vm, &arch_arm64, false, &stack);
	walk(&vm, &arch_x86_64, false, &stack);
	walk(&vm, &arch_x86_64, true, &stack);

	/* Undamaged, it must be read whole, or the inputs would reach little. */
	if (!size && (stack.depth != 3 || !stack.entry_fp || stack.frames[2].line != 9 ||
		      strcmp(stack.frames[2].method, "a.Shop.run") != 0 ||
		      !java_threads_name(&threads, ADDRESS(image.stack), 0, UINT64_MAX)))
		abort();

	/* And once more, after classes were unloaded. */
	vm.unloaded++;
	vm_check_era(&vm);
	walk(&vm, &arch_x86_64, true, &stack);
	vm_turn_to(&vm, 0, 0);
	walk(&vm, &arch_x86_64, true, &stack);

	java_threads_release(&threads);
	memset(&threads, 0, sizeof(threads));
	vm_release(&vm);
	return 0;
}
