#include "runtime/hotspot/vm.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/units.h"

#define MAX_NAMES 65536
#define MAX_ANSWERS 16384
#define MAX_COUNTERS 1024
#define UNLOAD_COUNTER "java.cls.unloadedClasses"
/* Longer than samples take to come. */
#define ERAS_KEPT_NS (2 * NS_PER_S)

struct answer {
	uint64_t time_ns;
	uint8_t bytes[];
};

/* The VM's performance counters, as jstat reads them. */
struct counters_head {
	uint8_t unused[24];
	uint32_t first, count;
};

struct counter {
	uint32_t size, name, unused[2], value;
};

static uint64_t find_unload_counter(struct vm *vm)
{
	uint64_t at = target_u64(&vm->memory, vm->layout.statics.counters);
	struct counters_head head;
	struct counter counter;
	char name[sizeof(UNLOAD_COUNTER)];

	if (!target_read(&vm->memory, at, &head, sizeof(head)))
		return 0;
	at += head.first;
	for (uint32_t i = 0; i < head.count && i < MAX_COUNTERS; i++, at += counter.size) {
		if (!target_read(&vm->memory, at, &counter, sizeof(counter)))
			break;
		if (target_read(&vm->memory, at + counter.name, name, sizeof(name)) &&
		    memcmp(name, UNLOAD_COUNTER, sizeof(name)) == 0)
			return at + counter.value;
	}
	return 0;
}

static void begin_era(struct vm *vm, uint64_t now_ns)
{
	struct era *oldest = &vm->past_eras[vm->era_count++ % MAX_PAST_ERAS];

	table_release(&oldest->methods);
	*oldest = TAKE_LEAVING(vm->era, (struct era){ .from_ns = now_ns });
	for (struct era *era = vm->past_eras; era < vm->past_eras + MAX_PAST_ERAS; era++)
		if (era->until_ns + ERAS_KEPT_NS < now_ns)
			table_release(&era->methods);
	table_release(&vm->blobs);
	target_memory_forget(&vm->memory);
}

bool vm_check_era(struct vm *vm)
{
	uint64_t now_ns = monotonic_ns(), unloaded = vm->unloaded;

	if (!vm->unload_counter)
		vm->unload_counter = find_unload_counter(vm);
	target_read_now(&vm->memory, vm->unload_counter, &unloaded, sizeof(unloaded));
	/* Those before the first look are older than any sample. */
	bool has_ended = TAKE_LEAVING(vm->unloaded, unloaded) != unloaded && vm->era.until_ns;
	if (has_ended)
		begin_era(vm, monotonic_ns());
	vm->era.until_ns = MAX(now_ns, vm->era.from_ns);
	return !has_ended;
}

void vm_turn_to(struct vm *vm, uint64_t begin_ns, uint64_t end_ns)
{
	vm->begin_ns = begin_ns;
	vm->end_ns = vm->memory.fresh_from_ns = end_ns;
	vm->may_redefine |= target_u8(&vm->memory, vm->layout.statics.may_redefine);
}

const char *vm_intern(struct vm *vm, const char *name)
{
	void *kept = table_intern(&vm->names, name, strlen(name), 1, NULL);

	return kept ? table_key(kept, NULL) : NULL;
}

static bool recall(const struct vm *vm, const struct table *answers, const uint64_t key[2],
		   bool ages, void *out, size_t size)
{
	const struct answer *kept = table_find(answers, key, 2 * sizeof(*key));

	if (!kept || (ages && kept->time_ns < vm->memory.fresh_from_ns && !vm->memory.os_code))
		return false;
	memcpy(out, kept->bytes, size);
	return true;
}

bool vm_recall_blob(const struct vm *vm, uint64_t pc, void *out, size_t size)
{
	return recall(vm, &vm->blobs, (uint64_t[]){ pc, 0 }, true, out, size);
}

/* A method stays as it is for its whole era, unless an agent may redefine its class. */
bool vm_recall_method(const struct vm *vm, uint64_t method, uint64_t detail, void *out, size_t size)
{
	return recall(vm, &vm->era.methods, (uint64_t[]){ method, detail }, vm->may_redefine, out,
		      size);
}

bool vm_recall_past(const struct vm *vm, uint64_t key, uint64_t detail, void *out, size_t size)
{
	const uint64_t both[] = { key, detail };

	for (const struct era *era = vm->past_eras; era < vm->past_eras + MAX_PAST_ERAS; era++) {
		const struct answer *kept =
			era->from_ns <= vm->end_ns && vm->begin_ns <= era->until_ns
				? table_find(&era->methods, both, sizeof(both))
				: NULL;

		if (kept && kept->time_ns <= era->until_ns) {
			memcpy(out, kept->bytes, size);
			return true;
		}
	}
	return false;
}

void vm_remember(struct table *answers, uint64_t key, uint64_t detail, const void *answer,
		 size_t size)
{
	const uint64_t both[] = { key, detail };

	if (table_count(answers) == MAX_ANSWERS)
		table_release(answers);

	struct answer *kept = table_intern(answers, both, sizeof(both), sizeof(*kept) + size, NULL);
	if (kept) {
		kept->time_ns = monotonic_ns();
		memcpy(kept->bytes, answer, size);
	}
}

static void drop_names(struct vm *vm)
{
	table_release(&vm->names);
	table_release(&vm->era.methods);
	for (size_t i = 0; i < MAX_PAST_ERAS; i++)
		table_release(&vm->past_eras[i].methods);
}

void vm_trim(struct vm *vm)
{
	if (table_count(&vm->names) > MAX_NAMES)
		drop_names(vm);
}

void vm_release(struct vm *vm)
{
	drop_names(vm);
	table_release(&vm->blobs);
	target_memory_release(&vm->memory);
}
