#include "runtime/hotspot/method.h"

#include <string.h>

#include "base/text.h"
#include "runtime/hotspot/packed_stream.h"

#define WORD 8
#define MAX_SYMBOL_SIZE 512
#define HAS_LINE_TABLE 1
#define LONG_LINE_ENTRY 0xff
#define LOADER_CLASS_IS_WITHIN 2 /* words after the link to the next */
#define LAMBDA "$$Lambda"
/* Among a method's answers, the others are by the index of a bytecode. */
#define DETAIL_BYTECODE UINT64_MAX

static uint64_t constant_part_of(struct vm *vm, uint64_t method)
{
	return target_u64(&vm->memory, method + vm->layout.method.constant_part);
}

static uint16_t code_size_of(struct vm *vm, uint64_t constant_part)
{
	return target_u16(&vm->memory, constant_part + vm->layout.const_method.code_size);
}

struct bytecode method_bytecode(struct vm *vm, uint64_t method)
{
	struct bytecode known;

	if (vm_recall_method(vm, method, DETAIL_BYTECODE, &known, sizeof(known)))
		return known;

	uint64_t constant_part = constant_part_of(vm, method);
	return (struct bytecode){ constant_part + vm->layout.const_method.size,
				  code_size_of(vm, constant_part) };
}

/* `out` has MAX_SYMBOL_SIZE bytes. */
static bool read_symbol(struct vm *vm, uint64_t symbol, char *out)
{
	uint16_t length = target_u16(&vm->memory, symbol + vm->layout.symbol.length);

	if (!length || length >= MAX_SYMBOL_SIZE ||
	    !target_read(&vm->memory, symbol + vm->layout.symbol.body, out, length))
		return false;
	out[length] = 0;
	return strlen(out) == length;
}

static bool read_pool_symbol(struct vm *vm, uint64_t pool, uint64_t index_address, char *out)
{
	uint16_t index = target_u16(&vm->memory, index_address);

	return index && index < target_u32(&vm->memory, pool + vm->layout.pool.length) &&
	       read_symbol(vm, target_u64(&vm->memory, pool + vm->layout.pool.size + index * WORD),
			   out);
}

/* A generated class's name ends in a number or an address, which differ from run to run. */
static void tidy_class_name(char *name)
{
	char *end = strstr(name, LAMBDA);

	if (end && strspn(end + strlen(LAMBDA), "$+/"))
		end[strlen(LAMBDA)] = 0;
	for (char *at = name; (at = strpbrk(at, "/+"));) {
		if (at[1] >= '0' && at[1] <= '9')
			*at = 0;
		else
			*at++ = '.';
	}
}

/* The line whose first bytecode is the nearest at or before the index. They are in no order. */
static uint32_t find_line(struct vm *vm, uint64_t table, uint32_t code_size, uint32_t wanted)
{
	struct packed_stream stream = { .vm = vm, .at = table };
	uint32_t index = 0, line = 0, best_index = 0, best_line = 0;

	for (uint32_t left = 2 * code_size; left; left--) {
		uint8_t entry = packed_byte(&stream);

		if (!entry)
			break;
		index += entry == LONG_LINE_ENTRY ? packed_signed(&stream) : entry >> 3U;
		line += entry == LONG_LINE_ENTRY ? packed_signed(&stream) : entry & 7U;
		if (index <= wanted && index >= best_index) {
			best_index = index;
			best_line = line;
		}
		if (index == wanted)
			break;
	}
	return stream.failed || best_line > UINT16_MAX ? 0 : best_line;
}

static bool read_method(struct vm *vm, uint64_t method, uint32_t bytecode_index,
			struct java_frame *out)
{
	const struct vm_layout *layout = &vm->layout;
	struct target_memory *memory = &vm->memory;
	uint64_t constant_part = constant_part_of(vm, method);
	uint64_t pool = target_u64(memory, constant_part + layout->const_method.pool);
	uint64_t klass = target_u64(memory, pool + layout->pool.holder);
	uint16_t code_size = code_size_of(vm, constant_part);
	char name[2 * MAX_SYMBOL_SIZE], file[MAX_SYMBOL_SIZE];

	/* A class that an agent has redefined has a newer pool, which names the same class. */
	if (!klass ||
	    target_u64(memory, target_u64(memory, klass + layout->klass.pool) +
				       layout->pool.holder) != klass ||
	    (bytecode_index != NO_BYTECODE && bytecode_index >= code_size) ||
	    !read_symbol(vm, target_u64(memory, klass + layout->klass.name), name))
		return false;
	tidy_class_name(name);
	if (!read_pool_symbol(vm, pool, constant_part + layout->const_method.name,
			      stpcpy(name + strlen(name), ".")))
		return false;
	if (!read_pool_symbol(vm, pool,
			      layout->version == 11 ? klass + layout->klass.source_file
						    : pool + layout->pool.source_file,
			      file))
		file[0] = 0;

	*out = (struct java_frame){ vm_intern(vm, name), vm_intern(vm, file), 0 };
	if (bytecode_index != NO_BYTECODE &&
	    target_u8(memory, constant_part + layout->const_method.flags) & HAS_LINE_TABLE)
		out->line = find_line(vm, constant_part + layout->const_method.size + code_size,
				      code_size, bytecode_index);
	return out->method && out->file;
}

/* The JDK's own loaders live for ever. A loader's class is among the fields that are not described.
 */
static bool is_never_unloaded(struct vm *vm, uint64_t method)
{
	const struct vm_layout *layout = &vm->layout;
	struct target_memory *memory = &vm->memory;
	uint64_t pool =
		target_u64(memory, constant_part_of(vm, method) + layout->const_method.pool);
	uint64_t klass = target_u64(memory, pool + layout->pool.holder);
	uint64_t data = target_u64(memory, klass + layout->klass.loader_data), loader;
	char name[MAX_SYMBOL_SIZE];

	if (!target_read(memory, data + layout->loader_data.loader, &loader, sizeof(loader)) ||
	    target_u8(memory, data + layout->loader_data.is_for_one_class))
		return false;
	for (uint64_t i = 1; loader && i <= LOADER_CLASS_IS_WITHIN; i++) {
		uint64_t maybe_class =
			target_u64(memory, data + layout->loader_data.next + i * WORD);

		if (read_symbol(vm, target_u64(memory, maybe_class + layout->klass.name), name) &&
		    starts_with(name, "jdk/internal/loader/ClassLoaders$"))
			return true;
	}
	return !loader;
}

static bool name_as_unsure(struct java_frame *out)
{
	*out = (struct java_frame){ "[maybe unloaded]", "", 0 };
	return true;
}

bool method_describe(struct vm *vm, uint64_t method, uint32_t bytecode_index,
		     struct java_frame *out)
{
	bool is_late = vm_has_moved_on(vm);

	if (is_late && vm_recall_past(vm, method, bytecode_index, out, sizeof(*out)))
		return true;
	if (is_late && !is_never_unloaded(vm, method))
		return name_as_unsure(out);
	if (vm_recall_method(vm, method, bytecode_index, out, sizeof(*out)))
		return true;
	/* With -XX:-UsePerfData nothing tells of an unloading. */
	if (!vm->unload_counter && !is_never_unloaded(vm, method))
		return read_method(vm, method, bytecode_index, out) && name_as_unsure(out);
	if (!read_method(vm, method, bytecode_index, out))
		return false;

	struct bytecode bytecode = method_bytecode(vm, method);
	vm_remember(&vm->era.methods, method, DETAIL_BYTECODE, &bytecode, sizeof(bytecode));
	vm_remember(&vm->era.methods, method, bytecode_index, out, sizeof(*out));
	return true;
}
