#include "runtime/hotspot/layout.h"

#include <string.h>

#include "base/macros.h"

#define MAX_ENTRIES 4096
#define MAX_NAME_SIZE 128

enum {
	V11 = 1 << 11,
	V17 = 1 << 17,
	V21 = 1 << 21,
	V25 = 1 << 25,
	ALL = V11 | V17 | V21 | V25,
};

struct field_entry {
	uint64_t type_name, name, type_of_field;
	int32_t is_static;
	uint64_t offset, address;
};

struct type_entry {
	uint64_t name, superclass;
	int32_t is_oop, is_integer, is_unsigned;
	uint64_t size;
};

#define AT(member) offsetof(struct vm_layout, member)

/* A field or a type, and the versions that must have it under this name. */
static const struct wanted {
	const char *name;
	size_t place;
	uint32_t versions;
} wanted[] = {
	{ "Abstract_VM_Version::_vm_major_version", AT(statics.version), ALL },
	{ "StubRoutines::_call_stub_return_address", AT(statics.call_stub_return), ALL },
	{ "JavaCallWrapper::_anchor", AT(call_wrapper.anchor), ALL },

	{ "CodeCache::_heaps", AT(statics.code_heaps), ALL },
	{ "GrowableArray<int>::_data", AT(array.data), ALL },
	{ "CodeHeap::_memory", AT(heap.memory), ALL },
	{ "CodeHeap::_segmap", AT(heap.segment_map), ALL },
	{ "CodeHeap::_log2_segment_size", AT(heap.segment_shift), ALL },
	{ "VirtualSpace::_low_boundary", AT(heap.low), ALL },
	{ "VirtualSpace::_high_boundary", AT(heap.high), ALL },
	{ "HeapBlock", AT(heap.block_size), ALL },

	{ "CodeBlob::_name", AT(blob.name), ALL },
	{ "CodeBlob::_size", AT(blob.size), ALL },
	{ "CodeBlob::_frame_size", AT(blob.frame_size), ALL },
	{ "CodeBlob::_frame_complete_offset", AT(blob.frame_complete), ALL },
	{ "CodeBlob::_code_begin", AT(blob.code), ALL & ~V25 },
	{ "CodeBlob::_code_offset", AT(blob.code), V25 },

	{ "nmethod::_orig_pc_offset", AT(nmethod.original_pc), ALL },
	{ "nmethod::_scopes_pcs_offset", AT(nmethod.pcs), ALL },
	{ "CompiledMethod::_method", AT(nmethod.method), ALL & ~V25 },
	{ "CompiledMethod::_deopt_handler_begin", AT(nmethod.deopt_handler), ALL & ~V25 },
	{ "CompiledMethod::_deopt_mh_handler_begin", AT(nmethod.deopt_mh_handler), ALL & ~V25 },
	{ "CompiledMethod::_scopes_data_begin", AT(nmethod.scopes), ALL & ~V25 },
	{ "nmethod::_dependencies_offset", AT(nmethod.pcs_end), ALL & ~V25 },
	{ "nmethod::_metadata_offset", AT(nmethod.metadata), ALL & ~V25 },
	{ "nmethod::_method", AT(nmethod.method), V25 },
	{ "nmethod::_deopt_handler_offset", AT(nmethod.deopt_handler), V25 },
	{ "nmethod::_deopt_mh_handler_offset", AT(nmethod.deopt_mh_handler), V25 },
	{ "nmethod::_scopes_data_offset", AT(nmethod.scopes), V25 },
	{ "nmethod::_immutable_data", AT(nmethod.immutable_data), V25 },
	{ "CodeBlob::_mutable_data", AT(nmethod.metadata), V25 },
	{ "CodeBlob::_relocation_size", AT(nmethod.relocation_size), V25 },

	{ "Method::_constMethod", AT(method.constant_part), ALL },
	{ "ConstMethod", AT(const_method.size), ALL },
	{ "ConstMethod::_constants", AT(const_method.pool), ALL },
	{ "ConstMethod::_flags", AT(const_method.flags), V11 | V17 },
	{ "ConstMethod::_flags._flags", AT(const_method.flags), V21 | V25 },
	{ "ConstMethod::_code_size", AT(const_method.code_size), ALL },
	{ "ConstMethod::_name_index", AT(const_method.name), ALL },
	{ "ConstantPool", AT(pool.size), ALL },
	{ "ConstantPool::_pool_holder", AT(pool.holder), ALL },
	{ "ConstantPool::_length", AT(pool.length), ALL },
	{ "ConstantPool::_source_file_name_index", AT(pool.source_file), ALL & ~V11 },
	{ "InstanceKlass::_source_file_name_index", AT(klass.source_file), V11 },
	{ "InstanceKlass::_constants", AT(klass.pool), ALL },
	{ "Klass::_name", AT(klass.name), ALL },
	{ "Klass::_class_loader_data", AT(klass.loader_data), ALL },
	{ "ClassLoaderData::_class_loader", AT(loader_data.loader), ALL },
	{ "ClassLoaderData::_next", AT(loader_data.next), ALL },
	{ "ClassLoaderData::_is_anonymous", AT(loader_data.is_for_one_class), V11 },
	{ "ClassLoaderData::_has_class_mirror_holder", AT(loader_data.is_for_one_class),
	  ALL & ~V11 },
	{ "JvmtiExport::_can_hotswap_or_post_breakpoint", AT(statics.may_redefine), ALL },
	{ "PerfMemory::_start", AT(statics.counters), ALL },
	{ "Symbol::_length", AT(symbol.length), ALL },
	{ "Symbol::_body", AT(symbol.body), ALL },

	{ "Threads::_thread_list", AT(statics.threads), V11 },
	{ "JavaThread::_next", AT(thread.next), V11 },
	{ "ThreadsSMRSupport::_java_thread_list", AT(statics.threads), ALL & ~V11 },
	{ "ThreadsList::_length", AT(thread_list.length), ALL & ~V11 },
	{ "ThreadsList::_threads", AT(thread_list.items), ALL & ~V11 },
	{ "JavaThread::_anchor", AT(thread.anchor), ALL },
	{ "JavaThread::_stack_base", AT(thread.stack_base), ALL },
	{ "JavaThread::_stack_size", AT(thread.stack_size), ALL },
	{ "JavaThread::_threadObj", AT(thread.object), ALL },
	{ "JavaThread::_osthread", AT(thread.os_thread), ALL & ~V25 },
	{ "Thread::_osthread", AT(thread.os_thread), V25 },
	{ "OSThread::_thread_id", AT(thread.id), ALL },

	{ "Universe::_narrow_oop._base", AT(statics.oop_base), V11 },
	{ "Universe::_narrow_oop._shift", AT(statics.oop_shift), V11 },
	{ "CompressedOops::_narrow_oop._base", AT(statics.oop_base), V17 | V21 },
	{ "CompressedOops::_narrow_oop._shift", AT(statics.oop_shift), V17 | V21 },
	{ "CompressedOops::_base", AT(statics.oop_base), V25 },
	{ "CompressedOops::_shift", AT(statics.oop_shift), V25 },
};

struct reading {
	struct target_memory *memory;
	struct vm_layout *layout;
	bool found[COUNT_OF(wanted)];
};

/* False at the entry that ends a table. */
static bool take_entry(struct reading *reading, uint64_t name, uint64_t field, uint64_t value)
{
	char text[2 * MAX_NAME_SIZE + 2];

	if (!target_read_string(reading->memory, name, text, MAX_NAME_SIZE))
		return name;
	if (field) {
		char *end = stpcpy(text + strlen(text), "::");

		if (!target_read_string(reading->memory, field, end, MAX_NAME_SIZE))
			return true;
	}
	for (size_t i = 0; i < COUNT_OF(wanted); i++) {
		if (text[0] == wanted[i].name[0] && strcmp(text, wanted[i].name) == 0) {
			memcpy((char *)reading->layout + wanted[i].place, &value, sizeof(value));
			reading->found[i] = true;
		}
	}
	return true;
}

static bool read_entry(struct reading *reading, uint64_t table, size_t index, void *out,
		       size_t size)
{
	return index < MAX_ENTRIES &&
	       target_read(reading->memory, target_u64(reading->memory, table) + index * size, out,
			   size);
}

static void read_tables(struct reading *reading, const struct vm_tables *tables)
{
	struct field_entry field;
	struct type_entry type;

	for (size_t i = 0; read_entry(reading, tables->fields, i, &field, sizeof(field)); i++)
		if (!take_entry(reading, field.type_name, field.name,
				field.is_static ? field.address : field.offset))
			break;
	for (size_t i = 0; read_entry(reading, tables->types, i, &type, sizeof(type)); i++)
		if (!take_entry(reading, type.name, 0, type.size))
			break;
}

enum layout_status vm_layout_read(struct target_memory *memory, const struct vm_tables *tables,
				  struct vm_layout *out)
{
	struct reading reading = { .memory = memory, .layout = out };

	/* The library's own start fills in the tables, so they count only once the VM has begun. */
	if (!out->statics.call_stub_return)
		read_tables(&reading, tables);
	if (!target_read_now(memory, out->statics.call_stub_return, &out->call_stub_return,
			     sizeof(out->call_stub_return)) ||
	    !out->call_stub_return)
		return LAYOUT_NOT_YET;
	target_memory_forget(memory);
	read_tables(&reading, tables);
	target_memory_forget(memory);

	out->version = target_u32(memory, out->statics.version);
	if (!out->version && out->statics.version)
		return LAYOUT_NOT_YET;
	if (out->version >= 32 || !(ALL >> out->version & 1))
		return LAYOUT_UNKNOWN;
	for (size_t i = 0; i < COUNT_OF(wanted); i++)
		if (wanted[i].versions >> out->version & 1 && !reading.found[i])
			return LAYOUT_UNKNOWN;
	return LAYOUT_KNOWN;
}
