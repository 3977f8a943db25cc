#include "objfile/inline_table.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include "base/search.h"
#include "base/table.h"
#include "base/text.h"

#define MAX_NESTING 64
#define MAX_RANGES 1000000 /* of one entry */

/* Code that belongs to a unit or a function. */
struct range {
	uint64_t start, end;
	Dwarf_Off entry;
};

struct ranges {
	ARRAY(struct range) list;
};

struct inline_table {
	Dwarf *dwarf;
	struct elf_file *shared_file; /* what dwz moved out of several debug files */
	Dwarf *shared;
	ARRAY(struct span) strings; /* the sections that may hold names */
	struct ranges units;
	struct table functions; /* struct ranges, by the unit's offset */
};

static int compare_ranges(const void *left, const void *right)
{
	return COMPARE(((const struct range *)left)->start, ((const struct range *)right)->start);
}

static void add_ranges(struct ranges *ranges, Dwarf_Die *entry)
{
	struct range range = { .entry = dwarf_dieoffset(entry) };
	Dwarf_Addr base;
	ptrdiff_t at = 0;

	for (size_t i = 0; i < MAX_RANGES; i++) {
		at = dwarf_ranges(entry, at, &base, &range.start, &range.end);
		/* Code that the linker dropped is left at address 0. */
		if (at <= 0 ||
		    (range.start && range.start < range.end && !ARRAY_PUSH(ranges->list, range)))
			return;
	}
}

static bool find_entry(const struct inline_table *table, const struct ranges *ranges,
		       uint64_t address, Dwarf_Die *out)
{
	size_t past = COUNT_UP_TO(ranges->list, start, address);

	return past && address < ranges->list.items[past - 1].end &&
	       dwarf_offdie(table->dwarf, ranges->list.items[past - 1].entry, out);
}

static void add_string_sections(struct inline_table *table, const struct elf_file *file)
{
	static const char *const names[] = { "str", "line_str", "info" };

	for (size_t i = 0; file && i < COUNT_OF(names); i++) {
		Elf_Scn *section = elf_file_debug_section(file, names[i]);
		const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

		if (data && data->d_buf &&
		    !ARRAY_PUSH(table->strings, (struct span){ data->d_buf, data->d_size }))
			return;
	}
}

/* libdw hands out a string without checking that it ends before its section does. */
static const char *string_of(const struct inline_table *table, Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	const char *text = dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));

	for (size_t i = 0; text && i < table->strings.count; i++) {
		struct span section = table->strings.items[i];
		uintptr_t at = (uintptr_t)text - (uintptr_t)section.data;

		if (at < section.size && memchr(text, 0, section.size - at))
			return text;
	}
	return "";
}

/* libdw would open the path that the file names, whatever is there. */
static bool attach_shared(struct inline_table *table)
{
	const char *path;
	const void *id;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(table->dwarf, &path, &id);

	if (size <= 0)
		return size == 0;
	if (table->shared_file)
		table->shared = dwarf_begin_elf(table->shared_file->elf, DWARF_C_READ, NULL);
	if (table->shared)
		dwarf_setalt(table->dwarf, table->shared);
	return table->shared;
}

/* Not from .debug_aranges, which clang leaves out. */
static void index_units(struct inline_table *table)
{
	Dwarf_Off next;
	size_t header_size;

	for (Dwarf_Off at = 0;
	     dwarf_nextcu(table->dwarf, at, &next, &header_size, NULL, NULL, NULL) == 0 &&
	     next > at;
	     at = next) {
		Dwarf_Die unit;

		if (dwarf_offdie(table->dwarf, at + header_size, &unit) &&
		    dwarf_tag(&unit) == DW_TAG_compile_unit)
			add_ranges(&table->units, &unit);
	}
	ARRAY_SORT(table->units.list, compare_ranges);
}

struct inline_table *inline_table_load(struct elf_file *file, struct elf_file *shared)
{
	if (!file || !elf_file_debug_section(file, "info"))
		return NULL;

	struct inline_table *table = calloc(1, sizeof(*table));
	if (!table)
		return NULL;
	table->shared_file = shared;
	table->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	if (!table->dwarf || !attach_shared(table)) {
		inline_table_free(table);
		return NULL;
	}
	add_string_sections(table, file);
	add_string_sections(table, table->shared_file);
	index_units(table);
	return table;
}

void inline_table_free(struct inline_table *table)
{
	if (!table)
		return;
	TABLE_FOR_EACH(struct ranges, functions, &table->functions)
		free(functions->list.items);
	table_release(&table->functions);
	free(table->units.list.items);
	free(table->strings.items);
	dwarf_end(table->dwarf);
	dwarf_end(table->shared);
	free(table);
}

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_lexical_block || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type;
}

/* `reached` only moves on, so that damaged links between entries cannot make us go round. */
static void index_functions(struct ranges *functions, Dwarf_Die *parent, unsigned depth,
			    Dwarf_Off *reached)
{
	Dwarf_Die entry;

	if (depth > MAX_NESTING || dwarf_child(parent, &entry) != 0)
		return;
	do {
		if (dwarf_dieoffset(&entry) <= *reached)
			return;
		*reached = dwarf_dieoffset(&entry);

		int tag = dwarf_tag(&entry);
		if (tag == DW_TAG_subprogram)
			add_ranges(functions, &entry);
		if (may_hold_functions(tag))
			index_functions(functions, &entry, depth + 1, reached);
	} while (dwarf_siblingof(&entry, &entry) == 0);
}

static bool find_function(struct inline_table *table, uint64_t address, Dwarf_Die *out)
{
	Dwarf_Die unit;
	if (!table || !find_entry(table, &table->units, address, &unit))
		return false;

	Dwarf_Off offset = dwarf_dieoffset(&unit);
	bool added;
	struct ranges *functions = table_intern(&table->functions, &offset, sizeof(offset),
						sizeof(*functions), &added);
	if (functions && added) {
		index_functions(functions, &unit, 0, &offset);
		ARRAY_SORT(functions->list, compare_ranges);
	}
	return functions && find_entry(table, functions, address, out);
}

/* Moves from a scope to the one inside it that holds the address. */
static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
	if (dwarf_child(scope, scope) != 0)
		return false;
	do {
		int tag = dwarf_tag(scope);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(scope, address) > 0)
			return true;
	} while (dwarf_siblingof(scope, scope) == 0);
	return false;
}

static const char *name_of(const struct inline_table *table, Dwarf_Die *entry)
{
	const char *linked = string_of(table, entry, DW_AT_linkage_name);

	/* In C it is an alias for the linker's sake, such as __GI_read. */
	if (starts_with(linked, "_Z") || starts_with(linked, "_R"))
		return linked;
	return string_of(table, entry, DW_AT_name);
}

size_t inline_table_names(struct inline_table *table, uint64_t address, const char **names,
			  size_t max_names)
{
	const char *outermost_first[MAX_NESTING];
	size_t count = 0;
	Dwarf_Die scope;

	if (!find_function(table, address, &scope))
		return 0;
	for (unsigned depth = 0; depth < MAX_NESTING && enter_scope(&scope, address); depth++) {
		const char *name =
			dwarf_tag(&scope) == DW_TAG_lexical_block ? "" : name_of(table, &scope);

		if (name[0])
			outermost_first[count++] = name;
	}
	count = MIN(count, max_names);
	for (size_t i = 0; i < count; i++)
		names[i] = outermost_first[count - 1 - i];
	return count;
}
