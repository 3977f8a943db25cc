#include "runtime/hotspot/vm.h"

#include <string.h>

#include "base/units.h"

#define MAX_NAMES 65536
#define MAX_ANSWERS 16384

struct answer {
	uint64_t time_ns;
	uint8_t bytes[];
};

const char *vm_intern(struct vm *vm, const char *name)
{
	void *kept = table_intern(&vm->names, name, strlen(name), 1, NULL);

	return kept ? table_key(kept, NULL) : NULL;
}

bool vm_recall(const struct vm *vm, const struct table *answers, uint64_t key, uint64_t detail,
	       void *out, size_t size)
{
	const uint64_t both[] = { key, detail };
	const struct answer *kept = table_find(answers, both, sizeof(both));

	if (!kept || (kept->time_ns < vm->memory.fresh_from_ns && !vm->memory.os_code))
		return false;
	memcpy(out, kept->bytes, size);
	return true;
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
	table_release(&vm->methods);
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
