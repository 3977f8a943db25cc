/* The table that Go's runtime keeps of its own functions, also in a stripped binary. Go 1.16 on. */
#pragma once

#include "objfile/elf_file.h"
#include "objfile/source_frame.h"

struct go_table;

enum go_frame {
	GO_FRAME_NONE, /* not Go's code */
	GO_FRAME_SIZED,
	GO_FRAME_SWITCHES_STACK,
	GO_FRAME_OUTERMOST,
};

/* NULL where the file has none. It borrows from the file, which may then be detached. */
struct go_table *go_table_load(const struct elf_file *file, bool with_inlines);
void go_table_free(struct go_table *table);
size_t go_table_size(const struct go_table *table);

/* How far the function at the address has moved the stack pointer. table may be NULL. */
enum go_frame go_table_frame(const struct go_table *table, uint64_t address, int64_t *size);
/* The functions at an address, innermost first. Gives their number. Load it with inlines. */
size_t go_table_frames(const struct go_table *table, uint64_t address, struct source_frame *out,
		       size_t max);

struct go_range {
	uint64_t start, end;
};

/* Where a function's code is. Empty where there is no such function. It reads the whole index. */
struct go_range go_table_find(const struct go_table *table, const char *name);
