/* Which functions were inlined at an address, from DWARF. Each unit is indexed when first hit. */
#pragma once

#include "objfile/elf_file.h"

struct inline_table;

/* NULL where the file has no DWARF. It borrows the files, which may then be detached. */
struct inline_table *inline_table_load(struct elf_file *file, struct elf_file *shared);
void inline_table_free(struct inline_table *table);
/*
 * The mangled names of the inlined calls at an address, innermost first, without the function that
 * holds them. Gives their number. table may be NULL.
 */
size_t inline_table_names(struct inline_table *table, uint64_t address, const char **names,
			  size_t max_names);
