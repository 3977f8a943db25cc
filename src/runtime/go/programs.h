/* The mapped files that are Go programs. */
#pragma once

#include "locate/elf_source.h"
#include "runtime/go/process.h"

/* Zeroed is empty. */
struct go_programs {
	struct table by_file;
	size_t loaded_size;
};

struct go_binary {
	struct elf_file *file;
	struct go_table *table;
	struct go_program program;
};

/* NULL for any other file, which is looked at only once. It lasts until the next call. */
const struct go_binary *go_programs_find(struct go_programs *programs,
					 const struct elf_source *source);
void go_programs_release(struct go_programs *programs);
