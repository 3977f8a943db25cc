#include "objfile/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <setjmp.h>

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

struct debug_info {
	Dwarf *dwarf;
	struct elf_file *shared_file; /* what dwz moved out of several debug files */
	Dwarf *shared;
	bool broken; /* libdw was left in the middle of a call */
	struct ranges units;
	struct table functions; /* struct ranges, by the unit's offset */
	struct buffer scratch;
	struct table texts; /* those that we put together */
};

/* Where memory runs out, libdw would end the process. */
static _Thread_local jmp_buf *out_of_memory;

__attribute__((noreturn)) static void escape(void)
{
	errno = ENOMEM;
	longjmp(*out_of_memory, 1);
}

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

static bool find_entry(const struct debug_info *info, const struct ranges *ranges, uint64_t address,
		       Dwarf_Die *out)
{
	size_t past = COUNT_UP_TO(ranges->list, start, address);

	return past && address < ranges->list.items[past - 1].end &&
	       dwarf_offdie(info->dwarf, ranges->list.items[past - 1].entry, out);
}

static bool holds_strings(const char *section_name)
{
	const char *kind = section_name ? strstr(section_name, "debug_") : NULL;

	return kind && !starts_with(kind, "debug_str_") &&
	       (starts_with(kind, "debug_str") || starts_with(kind, "debug_line_str") ||
		starts_with(kind, "debug_info") || starts_with(kind, "debug_types"));
}

/* libdw uses a string without checking that it ends before its section does. The bytes are ours. */
static void terminate_strings(const struct elf_file *file)
{
	GElf_Shdr header;
	size_t names;

	if (!file || elf_getshdrstrndx(file->elf, &names) != 0)
		return;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		bool wanted = gelf_getshdr(section, &header) &&
			      holds_strings(elf_strptr(file->elf, names, header.sh_name));
		const Elf_Data *data = wanted ? elf_getdata(section, NULL) : NULL;

		if (data && data->d_buf && data->d_size)
			((char *)data->d_buf)[data->d_size - 1] = '\0';
	}
}

static const char *string_of(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute)) ?: "";
}

/* libdw would open the path that the file names, whatever is there. */
static bool attach_shared(struct debug_info *info)
{
	const char *path;
	const void *id;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(info->dwarf, &path, &id);

	if (size <= 0)
		return size == 0;
	if (info->shared_file)
		info->shared = dwarf_begin_elf(info->shared_file->elf, DWARF_C_READ, NULL);
	if (!info->shared)
		return false;
	dwarf_new_oom_handler(info->shared, escape);
	dwarf_setalt(info->dwarf, info->shared);
	return true;
}

/* Not from .debug_aranges, which clang leaves out. */
static void add_units(struct debug_info *info)
{
	Dwarf_Off next;
	size_t header_size;

	for (Dwarf_Off at = 0;
	     dwarf_nextcu(info->dwarf, at, &next, &header_size, NULL, NULL, NULL) == 0 && next > at;
	     at = next) {
		Dwarf_Die unit;

		if (dwarf_offdie(info->dwarf, at + header_size, &unit) &&
		    dwarf_tag(&unit) == DW_TAG_compile_unit)
			add_ranges(&info->units, &unit);
	}
	ARRAY_SORT(info->units.list, compare_ranges);
}

static void index_units(struct debug_info *info)
{
	jmp_buf here;

	out_of_memory = &here;
	if (setjmp(here))
		info->broken = true;
	else
		add_units(info);
	out_of_memory = NULL;
}

uint64_t debug_info_size(const struct elf_file *file)
{
	/* libdw reads and unpacks them all at once. */
	static const char *const names[] = { "info",	 "str",	   "line",     "loc",
					     "loclists", "ranges", "rnglists", "pubnames",
					     "pubtypes", "types",  "macro" };
	enum {
		USUAL_COMPRESSION = 4
	};
	uint64_t size = 0;

	if (!file || !elf_file_debug_section(file, "info"))
		return 0;
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		GElf_Shdr header;

		if (gelf_getshdr(elf_file_debug_section(file, names[i]), &header))
			size += MIN(header.sh_size, file->size) *
				(header.sh_flags & SHF_COMPRESSED ? USUAL_COMPRESSION : 1);
	}
	return size;
}

struct debug_info *debug_info_load(struct elf_file *file, struct elf_file *shared)
{
	struct debug_info *info = calloc(1, sizeof(*info));
	if (!info)
		return NULL;
	info->shared_file = shared;
	info->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	if (!info->dwarf || !attach_shared(info)) {
		debug_info_free(info);
		return NULL;
	}
	dwarf_new_oom_handler(info->dwarf, escape);
	terminate_strings(file);
	terminate_strings(info->shared_file);
	index_units(info);
	return info;
}

void debug_info_free(struct debug_info *info)
{
	if (!info)
		return;
	TABLE_FOR_EACH(struct ranges, functions, &info->functions)
		free(functions->list.items);
	table_release(&info->functions);
	table_release(&info->texts);
	buffer_release(&info->scratch);
	free(info->units.list.items);
	dwarf_end(info->dwarf);
	dwarf_end(info->shared);
	free(info);
}

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_lexical_block || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type;
}

/*
 * Moves to the entry that follows this one and its children, at whatever depth. To ask a parent for
 * its sibling instead would read all its children again, where the compiler left no link.
 */
static bool pass_over(Dwarf *dwarf, Dwarf_Die *entry, Dwarf_Off unit_end)
{
	Dwarf_Die next = { 0 };
	int outcome = dwarf_siblingof(entry, &next);

	if (outcome < 0 || (uintptr_t)next.addr <= (uintptr_t)entry->addr)
		return false;
	if (outcome == 0) {
		*entry = next;
		return true;
	}

	/* Each list of children ends in a zero. */
	for (Dwarf_Off at =
		     dwarf_dieoffset(entry) + ((uintptr_t)next.addr - (uintptr_t)entry->addr);
	     at < unit_end && dwarf_offdie(dwarf, at, entry); at++)
		if (*(const uint8_t *)entry->addr)
			return true;
	return false;
}

static void index_functions(Dwarf *dwarf, Dwarf_Die *unit, struct ranges *functions)
{
	Dwarf_Die entry, child;
	Dwarf_Off end;

	if (dwarf_nextcu(dwarf, dwarf_dieoffset(unit) - dwarf_cuoffset(unit), &end, NULL, NULL,
			 NULL, NULL) != 0)
		return;
	for (bool more = dwarf_child(unit, &entry) == 0; more;) {
		int tag = dwarf_tag(&entry);

		if (tag == DW_TAG_subprogram)
			add_ranges(functions, &entry);
		if (may_hold_functions(tag) && dwarf_child(&entry, &child) == 0)
			entry = child;
		else
			more = pass_over(dwarf, &entry, end);
	}
	ARRAY_SORT(functions->list, compare_ranges);
}

static bool find_function(struct debug_info *info, Dwarf_Die *unit, uint64_t address,
			  Dwarf_Die *out)
{
	Dwarf_Off offset = dwarf_dieoffset(unit);
	bool added;
	struct ranges *functions =
		table_intern(&info->functions, &offset, sizeof(offset), sizeof(*functions), &added);
	if (functions && added)
		index_functions(info->dwarf, unit, functions);
	return functions && find_entry(info, functions, address, out);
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

/* NULL where memory ran out. */
static const char *keep(struct debug_info *info, const char *text)
{
	void *kept = table_intern(&info->texts, text, strlen(text), 0, NULL);

	return kept ? table_key(kept, NULL) : NULL;
}

static void find_declaration(Dwarf_Die *entry)
{
	Dwarf_Attribute link;

	for (unsigned i = 0; i < MAX_NESTING; i++)
		if (!dwarf_formref_die(dwarf_attr(entry, DW_AT_abstract_origin, &link)
					       ?: dwarf_attr(entry, DW_AT_specification, &link),
				       entry))
			return;
}

/* Moves from a scope to the one inside it that is the wanted entry, or holds it. */
static bool step_towards(Dwarf_Die *scope, Dwarf_Off wanted)
{
	Dwarf_Die next;

	if (dwarf_child(scope, scope) != 0)
		return false;
	while (dwarf_siblingof(scope, &next) == 0 && dwarf_dieoffset(&next) <= wanted &&
	       dwarf_dieoffset(&next) > dwarf_dieoffset(scope))
		*scope = next;
	return true;
}

/* gcc gives no mangled name to what is local to a unit, and all lambdas are "operator()". */
static const char *qualified_name_of(struct debug_info *info, Dwarf_Die entry, const char *name)
{
	struct buffer *text = &info->scratch;
	Dwarf_Die scope;

	buffer_clear(text);
	find_declaration(&entry);
	if (!dwarf_diecu(&entry, &scope, NULL, NULL))
		return name;
	for (unsigned depth = 0;
	     depth < MAX_NESTING && step_towards(&scope, dwarf_dieoffset(&entry)) &&
	     scope.addr != entry.addr;
	     depth++) {
		const char *part = string_of(&scope, DW_AT_name);
		int tag = dwarf_tag(&scope);

		if (tag != DW_TAG_lexical_block)
			buffer_printf(text, "%s::",
				      part[0]			? part
				      : tag == DW_TAG_namespace ? "(anonymous namespace)"
								: "{lambda}");
	}
	buffer_printf(text, "%s", name);
	return scope.addr == entry.addr ? keep(info, buffer_string(text)) ?: name : name;
}

static const char *name_of(struct debug_info *info, Dwarf_Die *entry, enum language language)
{
	const char *linked = string_of(entry, DW_AT_linkage_name);
	const char *name = string_of(entry, DW_AT_name);

	/* In C it is an alias for the linker's sake, such as __GI_read. */
	if (starts_with(linked, "_Z") || starts_with(linked, "_R"))
		return linked;
	return name[0] && language == LANGUAGE_CXX ? qualified_name_of(info, *entry, name) : name;
}

static uint64_t number_of(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) == 0 ? number : 0;
}

static enum language language_of(Dwarf_Die *unit)
{
	switch (dwarf_srclang(unit)) {
	case DW_LANG_C89:
	case DW_LANG_C:
	case DW_LANG_C99:
	case DW_LANG_C11:
		return LANGUAGE_C;
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
		return LANGUAGE_CXX;
	case DW_LANG_Rust:
		return LANGUAGE_RUST;
	default:
		return LANGUAGE_UNKNOWN;
	}
}

/* A line without its file says nothing, and line 0 is code that the compiler made up. */
static void set_source(struct debug_info *info, Dwarf_Die *unit, const char *file, uint64_t line,
		       struct source_frame *out)
{
	const char *directory = string_of(unit, DW_AT_comp_dir);
	char path[PATH_MAX];

	if (!file || !file[0])
		return;

	bool whole = file[0] == '/' || directory[0] != '/';
	snprintf(path, sizeof(path), "%s%s%s", whole ? "" : directory, whole ? "" : "/", file);

	out->file = keep(info, path);
	out->line = out->file ? (uint32_t)line : 0;
}

static void set_call_source(struct debug_info *info, Dwarf_Die *unit, Dwarf_Die *call,
			    struct source_frame *out)
{
	Dwarf_Files *files;

	if (dwarf_hasattr(call, DW_AT_call_file) && dwarf_getsrcfiles(unit, &files, NULL) == 0)
		set_source(info, unit,
			   dwarf_filesrc(files, number_of(call, DW_AT_call_file), NULL, NULL),
			   number_of(call, DW_AT_call_line), out);
}

static void set_own_source(struct debug_info *info, Dwarf_Die *unit, uint64_t address,
			   struct source_frame *out)
{
	Dwarf_Line *row = dwarf_getsrc_die(unit, address);
	int line;

	if (row && dwarf_lineno(row, &line) == 0)
		set_source(info, unit, dwarf_linesrc(row, NULL, NULL), (uint32_t)line, out);
}

static size_t find_frames(struct debug_info *info, uint64_t address, struct source_frame *out,
			  size_t max_frames)
{
	struct source_frame outermost_first[MAX_NESTING + 1];
	size_t count = 1;
	Dwarf_Die unit, scope;

	if (!find_entry(info, &info->units, address, &unit))
		return 0;

	struct source_frame blank = { .language = language_of(&unit) };
	bool in_function = find_function(info, &unit, address, &scope);
	outermost_first[0] = blank;
	for (unsigned depth = 0; in_function && depth < MAX_NESTING && enter_scope(&scope, address);
	     depth++) {
		const char *name = dwarf_tag(&scope) == DW_TAG_lexical_block
					   ? ""
					   : name_of(info, &scope, blank.language);

		if (!name[0])
			continue;
		set_call_source(info, &unit, &scope, &outermost_first[count - 1]);
		outermost_first[count] = blank;
		outermost_first[count++].function = name;
	}
	set_own_source(info, &unit, address, &outermost_first[count - 1]);
	count = MIN(count, max_frames);
	for (size_t i = 0; i < count; i++)
		out[i] = outermost_first[count - 1 - i];
	return count;
}

size_t debug_info_frames(struct debug_info *info, uint64_t address, struct source_frame *out,
			 size_t max_frames)
{
	volatile size_t count = 0;
	jmp_buf here;

	if (!info || info->broken)
		return 0;
	out_of_memory = &here;
	if (setjmp(here))
		info->broken = true;
	else
		count = find_frames(info, address, out, max_frames);
	out_of_memory = NULL;
	return count;
}
