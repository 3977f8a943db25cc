#include "runtime/hotspot/java_threads.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/cleanup.h"
#include "base/units.h"

#define WORD 8
#define MAX_THREADS 4096
#define MAX_STACK_SIZE (224 * 1024)
/* Two stacks whose innermost bytes are equal are taken for the same. */
#define COMPARED_SIZE 1024
#define MAX_ENTRIES 64
#define MAX_FORMER_NAMES 1024

/* Every VM has a thread of this name, from which we learn where names are. */
#define KNOWN_NAME "Reference Handler"
#define KNOWN_NAME_IS_AMONG_FIRST 3
#define MAX_NAME_PATH_TRIES 100
#define THREAD_OBJECT_SIZE 160
#define STRING_OBJECT_SIZE 32
#define MAX_ARRAY_HEADER_SIZE 24

/* Words below the frame pointer of the stub that calls into Java. */
enum {
	SLOT_WRAPPER_X86 = 6,
	SLOT_WRAPPER_ARM = 8,
};

struct anchor {
	uint64_t sp, pc, fp;
};

/* A thread is known by its stack and the time, since in a container it has another id. */
struct thread_name {
	uint64_t stack_base, stack_size, first_ns, last_ns;
	char text[JAVA_THREAD_NAME_SIZE];
};

struct java_thread {
	uint64_t stack_hash;
	struct thread_name name;
};

/* The heap moves, so none of it is kept. */
static uint64_t read_now(struct vm *vm, uint64_t address, size_t size)
{
	uint64_t value = 0;

	target_read_now(&vm->memory, address, &value, size);
	return value;
}

static uint64_t read_reference(struct vm *vm, uint64_t address, uint32_t size)
{
	uint64_t value = read_now(vm, address, size);

	if (size == WORD || !value)
		return value;
	return target_u64(&vm->memory, vm->layout.statics.oop_base) +
	       (value << target_u32(&vm->memory, vm->layout.statics.oop_shift) % 32);
}

static uint64_t object_of(struct vm *vm, uint64_t thread)
{
	uint64_t handle = read_now(vm, thread + vm->layout.thread.object, WORD);

	return vm->layout.version == 11 ? handle : read_now(vm, handle, WORD);
}

/* The place of the length in a byte array that holds the known name; or 0. */
static uint32_t match_known_name(struct vm *vm, uint64_t array)
{
	uint32_t length = strlen(KNOWN_NAME);
	uint8_t bytes[MAX_ARRAY_HEADER_SIZE + sizeof(KNOWN_NAME)];

	if (target_read_now(&vm->memory, array, bytes, sizeof(bytes)) != sizeof(bytes))
		return 0;
	for (uint32_t at = WORD; at + sizeof(length) <= MAX_ARRAY_HEADER_SIZE; at += sizeof(length))
		if (memcmp(bytes + at, &length, sizeof(length)) == 0 &&
		    memcmp(bytes + at + sizeof(length), KNOWN_NAME, length) == 0)
			return at;
	return 0;
}

/* The VM does not describe Java's own classes, whose layout depends on its options. */
static void learn_name_path(struct vm *vm, uint64_t object, struct name_path *out)
{
	for (uint32_t size = WORD / 2; object && size <= WORD; size *= 2) {
		for (uint32_t name = WORD; name < THREAD_OBJECT_SIZE; name += size) {
			uint64_t string = read_reference(vm, object + name, size);

			for (uint32_t value = WORD; string && value < STRING_OBJECT_SIZE;
			     value += size) {
				uint32_t length = match_known_name(
					vm, read_reference(vm, string + value, size));

				if (length) {
					*out = (struct name_path){ size, name, value, length };
					return;
				}
			}
		}
	}
}

static uint64_t name_array_of(struct vm *vm, const struct name_path *path, uint64_t thread)
{
	uint64_t string =
		read_reference(vm, object_of(vm, thread) + path->name, path->reference_size);

	return read_reference(vm, string + path->value, path->reference_size);
}

/* False where it is not plain ASCII, or has moved meanwhile. */
static bool read_name(struct vm *vm, const struct name_path *path, uint64_t thread, char *out)
{
	uint64_t array = name_array_of(vm, path, thread);
	uint64_t whole_length = read_now(vm, array + path->length, sizeof(uint32_t));
	size_t length = MIN(whole_length, JAVA_THREAD_NAME_SIZE - 1);

	memset(out, 0, JAVA_THREAD_NAME_SIZE);
	target_read_now(&vm->memory, array + path->length + sizeof(uint32_t), out, length);
	for (size_t i = 0; i < length; i++)
		if (out[i] < ' ' || out[i] > '~')
			return false;
	return length && name_array_of(vm, path, thread) == array;
}

/* Each call from native code into Java has saved the anchor of the Java frames further out. */
static void walk_all_runs(struct java_threads *threads, struct vm *vm, const struct arch *arch,
			  struct anchor anchor)
{
	uint64_t wrapper_slot =
		arch->elf_machine == EM_X86_64 ? SLOT_WRAPPER_X86 : SLOT_WRAPPER_ARM;
	struct java_walk_start start = {
		.arch = arch,
		.dump = { .address = anchor.sp,
			  .bytes = { threads->stack.data, threads->stack.size } },
		.after_call = true,
	};

	for (unsigned i = 0; i < MAX_ENTRIES; i++) {
		uint64_t wrapper;

		if (!anchor.pc)
			anchor.pc = read_now(vm, anchor.sp - WORD, WORD);
		registers_set(&start.registers, arch->pc, anchor.pc);
		registers_set(&start.registers, arch->sp, anchor.sp);
		registers_set(&start.registers, arch->fp, anchor.fp);
		java_stack_walk(vm, &start, &threads->scratch);
		if (!threads->scratch.entry_fp ||
		    !stack_dump_read(&start.dump, threads->scratch.entry_fp - wrapper_slot * WORD,
				     &wrapper) ||
		    !target_read_now(&vm->memory, wrapper + vm->layout.call_wrapper.anchor, &anchor,
				     sizeof(anchor)) ||
		    !anchor.sp)
			break;
	}
}

static void copy_stack(struct java_threads *threads, struct vm *vm, uint64_t sp, size_t size)
{
	buffer_clear(&threads->stack);

	void *room = buffer_extend(&threads->stack, size);
	threads->stack.size = room ? target_read_now(&vm->memory, sp, room, size) : 0;
}

static void retire_name(struct java_threads *threads, const struct thread_name *name)
{
	if (threads->former_names.count == MAX_FORMER_NAMES) {
		threads->former_names.count /= 2;
		memcpy(threads->former_names.items,
		       threads->former_names.items + threads->former_names.count,
		       threads->former_names.count * sizeof(*name));
	}
	if (name->text[0] && !ARRAY_PUSH(threads->former_names, *name))
		threads->former_names.count = 0;
}

static void update_name(struct java_threads *threads, struct vm *vm, uint64_t address,
			struct thread_name *name)
{
	char text[JAVA_THREAD_NAME_SIZE];

	if (!threads->name_path.name || !read_name(vm, &threads->name_path, address, text) ||
	    strcmp(text, name->text) == 0)
		return;
	retire_name(threads, name);
	name->first_ns = name->text[0] ? threads->look_ns : threads->previous_look_ns;
	memcpy(name->text, text, sizeof(text));
}

static void look_at_thread(struct java_threads *threads, struct vm *vm, const struct arch *arch,
			   uint64_t address)
{
	const struct vm_layout *layout = &vm->layout;
	struct target_memory *memory = &vm->memory;
	uint64_t base = target_u64(memory, address + layout->thread.stack_base);
	uint64_t os_thread = target_u64(memory, address + layout->thread.os_thread);
	uint64_t identity[] = { base, read_now(vm, os_thread + layout->thread.id, sizeof(pid_t)) };
	struct java_thread *thread = table_intern(&threads->by_identity, identity, sizeof(identity),
						  sizeof(*thread), NULL);
	struct anchor anchor;

	if (!thread ||
	    !target_read(memory, address + layout->thread.anchor, &anchor, sizeof(anchor)))
		return;

	size_t size = anchor.sp && anchor.sp < base ? MIN(base - anchor.sp, MAX_STACK_SIZE) : 0;
	copy_stack(threads, vm, anchor.sp, MIN(size, COMPARED_SIZE));

	uint64_t hash =
		XXH3_64bits_withSeed(threads->stack.data, threads->stack.size, vm->era_count);
	bool changed = TAKE_LEAVING(thread->stack_hash, hash) != hash;
	if (changed || !thread->name.text[0])
		update_name(threads, vm, address, &thread->name);
	thread->name.stack_base = base;
	thread->name.stack_size = target_u64(memory, address + layout->thread.stack_size);
	thread->name.last_ns = threads->look_ns;
	if (changed && size) {
		copy_stack(threads, vm, anchor.sp, size);
		walk_all_runs(threads, vm, arch, anchor);
	}
}

/* Gives their number. */
static size_t list_threads(struct vm *vm, uint64_t *out)
{
	const struct vm_layout *layout = &vm->layout;
	struct target_memory *memory = &vm->memory;
	uint64_t head = target_u64(memory, layout->statics.threads);
	size_t count = 0;

	if (layout->version == 11) {
		for (; head && count < MAX_THREADS;
		     head = target_u64(memory, head + layout->thread.next))
			out[count++] = head;
		return count;
	}
	count = target_u32(memory, head + layout->thread_list.length);
	count = MIN(count, MAX_THREADS);
	return target_read(memory, target_u64(memory, head + layout->thread_list.items), out,
			   count * WORD)
		       ? count
		       : 0;
}

void java_threads_look(struct java_threads *threads, struct vm *vm, const struct arch *arch)
{
	uint64_t addresses[MAX_THREADS], cpu_ns = target_cpu_ns(&vm->memory);

	vm_check_era(vm);
	threads->previous_look_ns = TAKE_LEAVING(threads->look_ns, monotonic_ns());
	if (TAKE_LEAVING(threads->cpu_ns, cpu_ns) == cpu_ns && cpu_ns) {
		TABLE_FOR_EACH(struct java_thread, thread, &threads->by_identity)
			thread->name.last_ns = threads->look_ns;
		return;
	}
	vm_turn_to(vm, threads->look_ns, threads->look_ns);

	size_t count = list_threads(vm, addresses);
	if (count >= KNOWN_NAME_IS_AMONG_FIRST && !threads->name_path.name &&
	    threads->name_path_tries++ < MAX_NAME_PATH_TRIES)
		/* It is the second to start, and 11 lists the newest first. */
		learn_name_path(vm,
				object_of(vm, addresses[vm->layout.version == 11 ? count - 2 : 1]),
				&threads->name_path);
	for (size_t i = 0; i < count && !vm->memory.os_code; i++)
		look_at_thread(threads, vm, arch, addresses[i]);
	vm_check_era(vm);
	TABLE_FOR_EACH(struct java_thread, thread, &threads->by_identity) {
		if (thread->name.last_ns != threads->look_ns) {
			retire_name(threads, &thread->name);
			table_remove(&threads->by_identity, thread);
		}
	}
}

static bool name_applies(const struct thread_name *name, uint64_t sp, uint64_t begin_ns,
			 uint64_t end_ns)
{
	return name->text[0] && name->stack_base - sp <= name->stack_size &&
	       name->first_ns <= end_ns && begin_ns <= name->last_ns;
}

const char *java_threads_name(const struct java_threads *threads, uint64_t sp, uint64_t begin_ns,
			      uint64_t end_ns)
{
	TABLE_FOR_EACH(const struct java_thread, thread, &threads->by_identity)
		if (name_applies(&thread->name, sp, begin_ns, end_ns))
			return thread->name.text;
	ARRAY_FOR_EACH(name, threads->former_names)
		if (name_applies(name, sp, begin_ns, end_ns))
			return name->text;
	return NULL;
}

void java_threads_release(struct java_threads *threads)
{
	table_release(&threads->by_identity);
	free(threads->former_names.items);
	buffer_release(&threads->stack);
}
