#include "objfile/symbol_table.h"

#include "base/search.h"
#include "objfile/plt.h"

#define SYMBOLS_PER_BUCKET 2

struct symbol_bucket {
	uint32_t first; /* counted from 1 */
	uint32_t reach; /* from its start, of the sized symbols in it and before it */
};

/* A section of symbols, with their names. */
struct symbol_section {
	Elf_Data *data;
	struct span names;
};

/* A slot of the global offset table, and whose address it gets. */
struct import {
	uint64_t slot;
	const char *name;
};

struct imports {
	ARRAY(struct import) list;
};

static bool open_symbols(const struct elf_file *file, Elf_Scn *section, struct symbol_section *out)
{
	GElf_Shdr header;

	if (!section || !gelf_getshdr(section, &header))
		return false;
	out->data = elf_getdata(section, NULL);
	out->names = elf_section_bytes(elf_getscn(file->elf, header.sh_link));
	return out->data && out->data->d_buf && out->names.size &&
	       !out->names.data[out->names.size - 1];
}

static const char *name_of(const struct symbol_section *section, const GElf_Sym *symbol)
{
	return symbol->st_name < section->names.size
		       ? (const char *)section->names.data + symbol->st_name
		       : "";
}

/* How far it is from the symbol to the end of its section of code; 0 outside one. */
static uint64_t room_in_code(const struct elf_file *file, const GElf_Sym *symbol)
{
	GElf_Shdr header;

	if (!gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &header) ||
	    !(header.sh_flags & SHF_EXECINSTR) ||
	    symbol->st_value - header.sh_addr >= header.sh_size)
		return 0;
	return header.sh_addr + header.sh_size - symbol->st_value;
}

static bool make_symbol(const struct elf_file *file, const GElf_Sym *from, const char *name,
			bool all_are_listed, struct symbol *out)
{
	unsigned type = GELF_ST_TYPE(from->st_info);
	bool function = type == STT_FUNC || type == STT_GNU_IFUNC;
	/* Assembly often gives its functions no type and no size. "$x" and ".L1" are mere marks. */
	bool label = type == STT_NOTYPE && name[0] != '$' && name[0] != '.';
	uint64_t size = from->st_size;

	if (!from->st_name || from->st_shndx == SHN_UNDEF || !(function || label))
		return false;
	if (label && !room_in_code(file, from))
		return false;
	if (!size && all_are_listed)
		size = room_in_code(file, from);
	*out = (struct symbol){
		/* On 32-bit Arm, the lowest bit tells the instruction set. */
		.address = file->machine == EM_ARM ? from->st_value & ~UINT64_C(1) : from->st_value,
		.name = name,
		.size = (uint32_t)MIN(size, UINT32_MAX),
		.unsized = !from->st_size,
		.local = GELF_ST_BIND(from->st_info) == STB_LOCAL,
	};
	return size;
}

static bool make_variable(const struct elf_file *file, const GElf_Sym *from, const char *name,
			  struct symbol *out)
{
	*out = (struct symbol){ .address = from->st_value,
				.name = name,
				.size = (uint32_t)MIN(from->st_size, UINT32_MAX),
				.local = GELF_ST_BIND(from->st_info) == STB_LOCAL };
	return from->st_name && out->size && out->address >= file->data_start &&
	       GELF_ST_TYPE(from->st_info) == STT_OBJECT;
}

static Elf_Scn *section_of_type(const struct elf_file *file, unsigned type)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == type)
			return section;
	return NULL;
}

struct error *symbol_table_add(struct symbol_table *table, const struct elf_file *file,
			       unsigned section_type)
{
	struct symbol_section section;
	GElf_Sym entry;

	if (!open_symbols(file, section_of_type(file, section_type), &section))
		return NULL;
	for (int i = 0; i < INT32_MAX && gelf_getsym(section.data, i, &entry); i++) {
		const char *name = name_of(&section, &entry);
		struct symbol symbol;
		bool wanted = table->of_variables
				      ? make_variable(file, &entry, name, &symbol)
				      : make_symbol(file, &entry, name, section_type == SHT_SYMTAB,
						    &symbol);

		if (wanted && !ARRAY_PUSH(table->symbols, symbol))
			return error_no_memory();
	}
	return NULL;
}

static int compare_imports(const void *left, const void *right)
{
	return COMPARE(((const struct import *)left)->slot, ((const struct import *)right)->slot);
}

static struct error *read_imports(const struct elf_file *file, struct imports *out)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, ".rela.plt", &header);
	Elf_Data *relocations = section ? elf_getdata(section, NULL) : NULL;
	struct symbol_section symbols;
	GElf_Rela relocation;

	if (!relocations || !open_symbols(file, elf_getscn(file->elf, header.sh_link), &symbols))
		return NULL;
	for (int i = 0; i < INT32_MAX && gelf_getrela(relocations, i, &relocation); i++) {
		GElf_Sym symbol;

		if (gelf_getsym(symbols.data, (int)GELF_R_SYM(relocation.r_info), &symbol) &&
		    name_of(&symbols, &symbol)[0] &&
		    !ARRAY_PUSH(out->list,
				(struct import){ relocation.r_offset, name_of(&symbols, &symbol) }))
			return error_no_memory();
	}
	ARRAY_SORT(out->list, compare_imports);
	return NULL;
}

static struct error *add_stubs(struct symbol_table *table, const struct elf_file *file,
			       const char *section_name, const struct imports *imports)
{
	GElf_Shdr header;
	struct span code = elf_section_bytes(elf_file_section(file, section_name, &header));

	/* Entries are 16 or 24 bytes long, so one may begin at any multiple of 8. */
	for (uint64_t at = 0; at + PLT_ENTRY_SIZE <= code.size; at += PLT_ENTRY_SIZE / 2) {
		uint64_t slot = plt_slot(file->machine, code.data + at, header.sh_addr + at);
		size_t past = COUNT_UP_TO(imports->list, slot, slot);

		if (!past || imports->list.items[past - 1].slot != slot)
			continue;

		struct symbol stub = { .address = header.sh_addr + at,
				       .name = imports->list.items[past - 1].name,
				       .size = PLT_ENTRY_SIZE,
				       .is_plt = true };
		if (!ARRAY_PUSH(table->symbols, stub))
			return error_no_memory();
	}
	return NULL;
}

struct error *symbol_table_add_plt(struct symbol_table *table, const struct elf_file *file)
{
	AUTO_ARRAY struct imports imports = { 0 };

	TRY(read_imports(file, &imports));
	TRY(add_stubs(table, file, ".plt", &imports));
	return add_stubs(table, file, ".plt.sec", &imports);
}

/* Among the names of one address, the one that a programmer would know comes last. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	return COMPARE(b->unsized, a->unsized) ?: COMPARE(b->local, a->local)
		?: COMPARE(strspn(b->name, "_"), strspn(a->name, "_"))
		?: COMPARE(strcspn(b->name, "@"), strcspn(a->name, "@")) ?: strcmp(b->name, a->name);
}

struct error *symbol_table_index(struct symbol_table *table)
{
	size_t count = MIN(table->symbols.count, UINT32_MAX);

	table->lowest = UINT64_MAX;
	ARRAY_FOR_EACH(symbol, table->symbols) {
		table->lowest = MIN(table->lowest, symbol->address);
		table->highest = MAX(table->highest, symbol->address);
	}

	size_t last_bucket = count / SYMBOLS_PER_BUCKET + 1;
	while ((table->highest - table->lowest) >> table->shift > last_bucket)
		table->shift++;
	table->buckets = calloc(last_bucket + 1, sizeof(*table->buckets));
	if (!table->buckets)
		return error_no_memory();

	uint64_t span = UINT64_C(1) << table->shift;
	for (uint32_t i = 0; i < count; i++) {
		struct symbol *symbol = &table->symbols.items[i];
		uint64_t offset = symbol->address - table->lowest;
		struct symbol_bucket *bucket = &table->buckets[offset >> table->shift];

		symbol->next = TAKE_LEAVING(bucket->first, i + 1);
		if (!symbol->unsized)
			bucket->reach =
				MAX(bucket->reach, MIN(offset % span + symbol->size, UINT32_MAX));
	}
	for (struct symbol_bucket *at = table->buckets; at < table->buckets + last_bucket; at++)
		if (at->reach > span)
			at[1].reach = MAX(at[1].reach, at->reach - span);
	return NULL;
}

/* Of the symbols that begin at or below an address. */
struct candidates {
	const struct symbol *nearest, *sized, *label;
};

static void search_bucket(const struct symbol_table *table, uint64_t bucket, uint64_t address,
			  struct candidates *found)
{
	for (uint32_t next = table->buckets[bucket].first; next;) {
		const struct symbol *symbol = &table->symbols.items[next - 1];
		const struct symbol **best = symbol->unsized ? &found->label : &found->sized;

		next = symbol->next;
		if (symbol->address > address)
			continue;
		if (!found->nearest || symbol->address > found->nearest->address)
			found->nearest = symbol;
		if (address - symbol->address < symbol->size && symbol->name[0] &&
		    (!*best || compare_symbols(symbol, *best) > 0))
			*best = symbol;
	}
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
	struct candidates found = { 0 };

	if (!table->buckets || address < table->lowest)
		return NULL;
	for (uint64_t bucket = (MIN(address, table->highest) - table->lowest) >> table->shift;;
	     bucket--) {
		uint64_t searched = address - table->lowest - (bucket << table->shift);

		search_bucket(table, bucket, address, &found);
		if (found.sized)
			return found.sized;
		if (!bucket || (found.nearest && searched >= table->buckets[bucket].reach))
			break;
	}
	return found.label && found.label->address == found.nearest->address ? found.label : NULL;
}

void symbol_table_release(struct symbol_table *table)
{
	free(table->symbols.items);
	free(table->buckets);
	*table = (struct symbol_table){ 0 };
}
