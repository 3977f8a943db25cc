/* Where a running HotSpot keeps things. It describes its own types, in tables meant for debuggers.
 */
#pragma once

#include "runtime/interface/target_memory.h"

/* The addresses of libjvm's gHotSpotVMStructs and gHotSpotVMTypes. */
struct vm_tables {
	uint64_t fields, types;
};

/* Offsets of fields and sizes of types; in `statics`, addresses. */
struct vm_layout {
	uint32_t version;
	uint64_t call_stub_return; /* where Java code returns to the native code that called it */
	struct {
		uint64_t version, call_stub_return, code_heaps, threads, oop_base, oop_shift,
			counters, may_redefine;
	} statics;
	struct {
		uint64_t data;
	} array;
	struct {
		uint64_t memory, segment_map, segment_shift, low, high, block_size;
	} heap;
	struct {
		uint64_t name, size, frame_size, frame_complete, code;
	} blob;
	struct {
		uint64_t method, deopt_handler, deopt_mh_handler, original_pc, pcs, pcs_end, scopes,
			metadata, immutable_data, relocation_size;
	} nmethod;
	struct {
		uint64_t constant_part;
	} method;
	struct {
		uint64_t size, pool, flags, code_size, name;
	} const_method;
	struct {
		uint64_t size, holder, length, source_file;
	} pool;
	struct {
		uint64_t name, pool, source_file, loader_data;
	} klass;
	struct {
		uint64_t loader, next, is_for_one_class;
	} loader_data;
	struct {
		uint64_t length, body;
	} symbol;
	struct {
		uint64_t next, anchor, stack_base, stack_size, object, os_thread, id;
	} thread;
	struct {
		uint64_t length, items;
	} thread_list;
	struct {
		uint64_t anchor;
	} call_wrapper;
};

enum layout_status {
	LAYOUT_NOT_YET, /* the VM is still starting */
	LAYOUT_KNOWN,
	LAYOUT_UNKNOWN, /* only the version is set, if that is */
};

#define KNOWN_VERSIONS "11, 17, 21 and 25"

enum layout_status vm_layout_read(struct target_memory *memory, const struct vm_tables *tables,
				  struct vm_layout *out);
