/* The functions, or the variables, of an ELF file's symbol tables, by address. */
#pragma once

#include "objfile/elf_file.h"

struct symbol {
	uint64_t address;
	const char *name; /* in the file, which must outlive the table */
	uint32_t size;
	bool unsized; /* size is only the way to its section's end */
	bool local, is_plt;
};

/* Zeroed is empty. */
struct symbol_table {
	ARRAY(struct symbol) symbols;
	bool of_variables; /* set before the first addition */
	unsigned scans;	   /* after a number of them it is sorted */
};

/* Adds those of SHT_SYMTAB or SHT_DYNSYM. */
struct error *symbol_table_add(struct symbol_table *table, const struct elf_file *file,
			       unsigned section_type);
/* Adds the stubs through which the file calls other files. */
struct error *symbol_table_add_plt(struct symbol_table *table, const struct elf_file *file);
/* Comes after the last addition. The symbol is valid until the next call. */
const struct symbol *symbol_table_find(struct symbol_table *table, uint64_t address);
void symbol_table_release(struct symbol_table *table);
