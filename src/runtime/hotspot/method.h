/* A Java method's name, file and lines. */
#pragma once

#include "runtime/hotspot/vm.h"

#define NO_BYTECODE UINT32_MAX

struct java_frame {
	const char *method, *file; /* in the VM's `names`: "java.lang.Thread.run", "Thread.java" */
	uint32_t line;
};

/* False where the address is no method's, or the method has no bytecode at that index. */
bool method_describe(struct vm *vm, uint64_t method, uint32_t bytecode_index,
		     struct java_frame *out);

/* Where a method's bytecode is. A native method has none. */
struct bytecode {
	uint64_t start, size;
};

struct bytecode method_bytecode(struct vm *vm, uint64_t method);
