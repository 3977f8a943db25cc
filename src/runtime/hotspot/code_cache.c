#include "runtime/hotspot/code_cache.h"

#include <string.h>

#include "runtime/hotspot/packed_stream.h"

#define WORD 8
#define MAX_HEAPS 8
#define MAX_SEGMENT_HOPS 4096
#define FREE_SEGMENT 0xff
#define MAX_FRAME_WORDS 65536

struct pc_description {
	int32_t pc_offset;
	uint32_t scope, objects, flags;
};

/* Of a compiled method's debug information. */
struct debug_places {
	uint64_t pcs, pcs_end, scopes, metadata;
};

/* Each segment's byte in the map says how far to go back towards the start of its block. */
static uint64_t find_in_heap(struct vm *vm, uint64_t heap, uint64_t pc)
{
	const struct vm_layout *layout = &vm->layout;
	struct target_memory *memory = &vm->memory;
	uint64_t low = target_u64(memory, heap + layout->heap.memory + layout->heap.low);

	if (pc < low || pc >= target_u64(memory, heap + layout->heap.memory + layout->heap.high))
		return 0;

	uint64_t map = target_u64(memory, heap + layout->heap.segment_map + layout->heap.low);
	uint32_t shift = target_u32(memory, heap + layout->heap.segment_shift) % 32;
	uint64_t segment = (pc - low) >> shift;
	for (unsigned hops = 0; hops < MAX_SEGMENT_HOPS; hops++) {
		uint8_t back;

		if (!target_read(memory, map + segment, &back, 1) || back == FREE_SEGMENT ||
		    back > segment)
			break;
		if (!back)
			return low + (segment << shift) + layout->heap.block_size;
		segment -= back;
	}
	return 0;
}

static uint64_t find_blob_address(struct vm *vm, uint64_t pc)
{
	struct target_memory *memory = &vm->memory;
	uint64_t array = target_u64(memory, vm->layout.statics.code_heaps);
	uint64_t heaps = target_u64(memory, array + vm->layout.array.data), blob = 0;
	uint32_t count = target_u32(memory, array);

	for (uint64_t i = 0; i < count && i < MAX_HEAPS && !blob; i++)
		blob = find_in_heap(vm, target_u64(memory, heaps + i * WORD), pc);
	return blob;
}

/* A field that holds an address, or from 25 on an offset from the blob. */
static uint64_t read_code_address(struct vm *vm, uint64_t blob, uint64_t field)
{
	return vm->layout.version >= 25 ? blob + target_u32(&vm->memory, blob + field)
					: target_u64(&vm->memory, blob + field);
}

static enum blob_kind kind_named(const char *name)
{
	if (strcmp(name, "nmethod") == 0)
		return BLOB_COMPILED_METHOD;
	if (strcmp(name, "native nmethod") == 0)
		return BLOB_NATIVE_METHOD;
	return strcmp(name, "Interpreter") == 0 ? BLOB_INTERPRETER : BLOB_STUB;
}

static bool read_blob(struct vm *vm, uint64_t pc, struct code_blob *out)
{
	const struct vm_layout *layout = &vm->layout;
	struct target_memory *memory = &vm->memory;
	uint64_t blob = find_blob_address(vm, pc);

	if (!blob || pc - blob > target_u32(memory, blob + layout->blob.size) ||
	    !target_read_string(memory, target_u64(memory, blob + layout->blob.name), out->name,
				sizeof(out->name)))
		return false;

	uint32_t words = target_u32(memory, blob + layout->blob.frame_size);
	int16_t complete = (int16_t)target_u16(memory, blob + layout->blob.frame_complete);
	out->kind = kind_named(out->name);
	out->address = blob;
	out->code = read_code_address(vm, blob, layout->blob.code);
	out->frame_size = words <= MAX_FRAME_WORDS ? (uint64_t)words * WORD : 0;
	out->frame_complete = complete < 0 ? UINT64_MAX : out->code + (uint64_t)complete;
	return pc >= out->code;
}

bool code_blob_find(struct vm *vm, uint64_t pc, struct code_blob *out)
{
	if (vm_recall_blob(vm, pc, out, sizeof(*out)))
		return true;
	if (!read_blob(vm, pc, out))
		return false;
	vm_remember(&vm->blobs, pc, 0, out, sizeof(*out));
	return true;
}

uint64_t code_blob_method(struct vm *vm, const struct code_blob *blob)
{
	return target_u64(&vm->memory, blob->address + vm->layout.nmethod.method);
}

bool code_blob_is_deoptimized(struct vm *vm, const struct code_blob *blob, uint64_t pc,
			      uint64_t *place)
{
	const struct vm_layout *layout = &vm->layout;

	*place = target_u32(&vm->memory, blob->address + layout->nmethod.original_pc);
	return pc == read_code_address(vm, blob->address, layout->nmethod.deopt_handler) ||
	       pc == read_code_address(vm, blob->address, layout->nmethod.deopt_mh_handler);
}

/* They follow the code, until 25 moves them out of the code cache. */
static struct debug_places find_debug_places(struct vm *vm, uint64_t blob)
{
	const struct vm_layout *layout = &vm->layout;
	struct target_memory *memory = &vm->memory;
	uint64_t pcs = target_u32(memory, blob + layout->nmethod.pcs);

	if (layout->version < 25)
		return (struct debug_places){
			.pcs = blob + pcs,
			.pcs_end = blob + target_u32(memory, blob + layout->nmethod.pcs_end),
			.scopes = target_u64(memory, blob + layout->nmethod.scopes),
			.metadata = blob + target_u32(memory, blob + layout->nmethod.metadata),
		};

	uint64_t data = target_u64(memory, blob + layout->nmethod.immutable_data);
	uint64_t scopes = data + target_u32(memory, blob + layout->nmethod.scopes);
	return (struct debug_places){
		.pcs = data + pcs,
		.pcs_end = scopes,
		.scopes = scopes,
		.metadata = target_u64(memory, blob + layout->nmethod.metadata) +
			    target_u32(memory, blob + layout->nmethod.relocation_size),
	};
}

/* 0 for none. */
static uint32_t find_scope(struct vm *vm, const struct debug_places *places, int64_t pc_offset)
{
	struct pc_description entry;

	for (uint64_t low = 0, high = (places->pcs_end - places->pcs) / sizeof(entry);
	     low < high;) {
		uint64_t middle = low + (high - low) / 2;

		if (!target_read(&vm->memory, places->pcs + middle * sizeof(entry), &entry,
				 sizeof(entry)))
			break;
		if (entry.pc_offset == pc_offset)
			return entry.scope;
		if (entry.pc_offset < pc_offset)
			low = middle + 1;
		else
			high = middle;
	}
	return 0;
}

size_t code_blob_frames(struct vm *vm, const struct code_blob *blob, uint64_t pc,
			struct java_frame *out, size_t max)
{
	struct debug_places places = find_debug_places(vm, blob->address);
	uint32_t scope = find_scope(vm, &places, (int64_t)(pc - blob->code));
	uint64_t method = 0;
	size_t count = 0;

	for (; scope && count < max; count++) {
		struct packed_stream stream = { .vm = vm, .at = places.scopes + scope };

		scope = packed_unsigned(&stream);
		method = target_u64(&vm->memory,
				    places.metadata + (packed_unsigned(&stream) - 1ULL) * WORD);

		/* Before the first is the entry of a synchronized method, which has that line. */
		uint32_t index = packed_unsigned(&stream);
		if (stream.failed || !method_describe(vm, method, index - !!index, &out[count]))
			return 0;
	}
	return !scope && method == code_blob_method(vm, blob) ? count : 0;
}
