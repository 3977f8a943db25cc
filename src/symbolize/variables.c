#include "symbolize/variables.h"

#include "locate/elf_source.h"
#include "objfile/demangle.h"
#include "objfile/symbol_table.h"
#include "unwind/load_bias.h"

#define MAX_FILES 256

struct file_variables {
	struct elf_file *layout; /* NULL where it cannot be read */
	struct buffer names;
	struct symbol_table symbols;
};

static void release_files(struct variables *variables)
{
	TABLE_FOR_EACH(struct file_variables, each, &variables->files) {
		symbol_table_release(&each->symbols);
		elf_file_free(each->layout);
		buffer_release(&each->names);
	}
	table_release(&variables->files);
}

/* Nearly all of a file's names are of its functions, and need not stay in memory. */
static struct error *copy_names(struct file_variables *known)
{
	ARRAY_FOR_EACH(symbol, known->symbols.symbols)
		buffer_put(&known->names, symbol->name, strlen(symbol->name) + 1);
	TRY(buffer_check(&known->names));

	const char *name = (const char *)known->names.data;
	ARRAY_FOR_EACH(symbol, known->symbols.symbols) {
		symbol->name = name;
		name += strlen(name) + 1;
	}
	return NULL;
}

static struct error *load_symbols(struct file_variables *known, const struct elf_source *source)
{
	AUTO(elf_file_free) struct elf_file *file = elf_file_open(source);
	AUTO(elf_file_free) struct elf_file *debug_file = NULL;

	known->symbols.of_variables = true;
	if (!file)
		return NULL;
	if (!elf_file_section(file, ".symtab", NULL))
		debug_file = elf_file_open_local_debug(source, file);
	TRY(symbol_table_add(&known->symbols, debug_file ?: file, SHT_SYMTAB));
	TRY(symbol_table_add(&known->symbols, file, SHT_DYNSYM));
	TRY(copy_names(known));
	return symbol_table_index(&known->symbols);
}

/* The address as the file was linked, or 0 where it is not among the file's variables. */
static uint64_t linked_address(const struct elf_file *file, const struct mapping *code,
			       uint64_t address)
{
	uint64_t bias;

	if (!find_load_bias(file, code, &bias))
		return 0;
	address -= bias;
	return address >= file->data_start && address < file->data_end ? address : 0;
}

struct error *variables_find(struct variables *variables, const struct process *process,
			     uint64_t address, struct variable *out)
{
	/* Only code is among the mappings, and a file's variables follow its code. */
	const struct mapping *code = process ? process_mapping_below(process, address) : NULL;

	*out = (struct variable){ 0 };
	if (!code || code->file->kind != FILE_REGULAR)
		return NULL;
	if (table_count(&variables->files) > MAX_FILES)
		release_files(variables);

	struct elf_source source = { variables->locator, process, code->file };
	bool added;
	struct file_variables *known = table_intern(&variables->files, &code->file->index,
						    sizeof(size_t), sizeof(*known), &added);
	if (!known)
		return error_no_memory();
	if (added) {
		known->layout = elf_file_open(&source);
		elf_file_detach(known->layout);
	}
	address = known->layout ? linked_address(known->layout, code, address) : 0;
	if (address && !known->symbols.of_variables)
		TRY(load_symbols(known, &source));

	const struct symbol *symbol = address ? symbol_table_find(&known->symbols, address) : NULL;
	if (!symbol)
		return NULL;
	buffer_clear(&variables->name);
	demangle_append(&variables->name, symbol->name);
	*out = (struct variable){ buffer_string(&variables->name), address - symbol->address,
				  symbol->size };
	return buffer_check(&variables->name);
}

void variables_release(struct variables *variables)
{
	release_files(variables);
	buffer_release(&variables->name);
}
