/* The functions, or the variables, of an ELF file's symbol tables, by address. */
#pragma once

#include "objfile/elf_file.h"

struct symbol {
	uint64_t address;
	const char *name; /* in the file, which must outlive the table */
	uint32_t size;
	uint32_t next; /* in its bucket, counted from 1 */
	bool unsized;  /* size is only the way to its section's end */
	bool local, is_plt;
};

/* Zeroed is empty. */
struct symbol_table {
	ARRAY(struct symbol) symbols;
	bool of_variables; /* set before the first addition */
	/* Each lists the symbols that begin in one span of addresses. Sorting costs far more. */
	struct symbol_bucket *buckets;
	uint64_t lowest, highest;
	unsigned shift;
};

/* Adds those of SHT_SYMTAB or SHT_DYNSYM. */
struct error *symbol_table_add(struct symbol_table *table, const struct elf_file *file,
			       unsigned section_type);
/* Adds the stubs through which the file calls other files. */
struct error *symbol_table_add_plt(struct symbol_table *table, const struct elf_file *file);
/* Comes after the last addition. Until then nothing is found. */
struct error *symbol_table_index(struct symbol_table *table);
/* The innermost symbol that holds the address. One with no size reaches only to the next. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);
void symbol_table_release(struct symbol_table *table);
