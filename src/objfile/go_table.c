#include "objfile/go_table.h"

#include "base/text.h"
#include "base/units.h"
#include "perfdata/varint.h"

#define WORD 8
#define MAX_DATA_SIZE (256 * MIB)

/* The first word of the table, by the release that brought its layout. */
#define MAGIC_1_16 0xfffffffa
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

enum {
	FLAG_TOP_FRAME = 1,
	FLAG_WRITES_SP = 2
};
enum {
	PCDATA_INLINE_INDEX = 2,
	FUNCDATA_INLINE_TREE = 3
};
/* Words of the runtime's `moduledata`. */
enum {
	MODULE_NAMES = 1,
	MODULE_TEXT = 22,
	MODULE_FUNCDATA_1_18 = 38,
	MODULE_FUNCDATA_1_20 = 40
};

struct go_table {
	struct span bytes, funcdata;
	bool swap;
	uint32_t magic;
	uint8_t quantum; /* of instructions */
	uint64_t address, text, function_count;
	uint64_t names, units, files, values, functions; /* offsets in bytes */
	struct span root; /* what the paths of the standard library begin with */
};

struct function {
	uint64_t entry;
	uint32_t name, sp_values, file_values, line_values, unit, flags;
	uint32_t inline_values, inline_tree; /* 0 and UINT32_MAX for none */
};

static struct cursor cursor_at(const struct go_table *table, uint64_t offset)
{
	struct cursor c = cursor_over(table->bytes.data, table->bytes.size, table->swap);

	cursor_seek(&c, offset);
	return c;
}

/* Entries and offsets of functions became 32 bits wide in 1.18. */
static size_t field_size(const struct go_table *table)
{
	return table->magic == MAGIC_1_16 ? WORD : sizeof(uint32_t);
}

static uint64_t take_field(const struct go_table *table, struct cursor *c)
{
	return field_size(table) == WORD ? cursor_u64(c) : cursor_u32(c);
}

static bool parse_header(struct go_table *table)
{
	struct cursor c = cursor_at(table, 0);

	table->magic = cursor_u32(&c);
	if ((table->magic != MAGIC_1_16 && table->magic != MAGIC_1_18 &&
	     table->magic != MAGIC_1_20) ||
	    cursor_u16(&c) != 0)
		return false;
	table->quantum = cursor_u8(&c);
	if (!table->quantum || table->quantum > 4 || cursor_u8(&c) != WORD)
		return false;
	table->function_count = cursor_u64(&c);
	cursor_u64(&c); /* how many source files */
	table->text = table->magic == MAGIC_1_16 ? 0 : cursor_u64(&c);
	table->names = cursor_u64(&c);
	table->units = cursor_u64(&c);
	table->files = cursor_u64(&c);
	table->values = cursor_u64(&c);
	table->functions = cursor_u64(&c);
	cursor_seek(&c, table->functions);
	cursor_take_array(&c, table->function_count, 2 * field_size(table));
	return !c.overrun && table->function_count && table->names < table->values &&
	       table->values < table->functions;
}

/* An external linker merges the table into another section. */
static bool find_table(const struct elf_file *file, struct go_table *table)
{
	static const char *const homes[] = { ".gopclntab", ".data.rel.ro.gopclntab",
					     ".data.rel.ro" };

	if (!elf_file_section(file, homes[0], NULL) &&
	    !elf_file_section(file, ".go.buildinfo", NULL))
		return false;
	for (size_t i = 0; i < COUNT_OF(homes); i++) {
		GElf_Shdr header;
		struct span bytes = elf_section_bytes(elf_file_section(file, homes[i], &header));

		for (uint64_t at = 0; at < bytes.size; at += WORD) {
			table->bytes = (struct span){ bytes.data + at, bytes.size - at };
			table->address = header.sh_addr + at;
			if (parse_header(table))
				return true;
		}
	}
	return false;
}

static uint64_t word_at(const struct go_table *table, struct span bytes, uint64_t index)
{
	struct cursor c = cursor_over(bytes.data, bytes.size, table->swap);

	cursor_take_array(&c, index, WORD);
	return cursor_u64(&c);
}

/* The runtime's own description of the binary begins with pointers into the table. */
static struct span find_module(const struct elf_file *file, const struct go_table *table)
{
	static const char *const homes[] = { ".go.module", ".noptrdata" };

	for (size_t i = 0; i < COUNT_OF(homes); i++) {
		struct span data = elf_section_bytes(elf_file_section(file, homes[i], NULL));

		for (uint64_t at = 0; at < data.size / WORD; at++)
			if (word_at(table, data, at) == table->address &&
			    word_at(table, data, at + MODULE_NAMES) ==
				    table->address + table->names)
				return (struct span){ data.data + at * WORD,
						      data.size - at * WORD };
	}
	return (struct span){ 0 };
}

static struct cursor index_entry(const struct go_table *table, uint64_t index)
{
	return cursor_at(table, table->functions + index * 2 * field_size(table));
}

/* Gives the element of an array that c is at, and moves c past the array. */
static uint32_t take_element(struct cursor *c, uint32_t count, uint32_t index, uint32_t otherwise)
{
	struct cursor element = *c;

	cursor_take_array(c, count, sizeof(uint32_t));
	cursor_take_array(&element, index, sizeof(uint32_t));
	return index < count ? cursor_u32(&element) : otherwise;
}

static bool parse_function(const struct go_table *table, uint64_t offset, struct function *out)
{
	struct cursor c = cursor_at(table, table->functions + offset);

	out->entry = table->text + take_field(table, &c);
	out->name = cursor_u32(&c);
	cursor_take_array(&c, 2, sizeof(uint32_t)); /* arguments, deferred calls */
	out->sp_values = cursor_u32(&c);
	out->file_values = cursor_u32(&c);
	out->line_values = cursor_u32(&c);

	uint32_t pcdata_count = cursor_u32(&c);
	out->unit = cursor_u32(&c);
	if (table->magic == MAGIC_1_20)
		cursor_u32(&c); /* its first line */
	cursor_u8(&c);		/* its kind, numbered anew in each release */
	out->flags = cursor_u8(&c);
	cursor_u8(&c);

	uint32_t funcdata_count = cursor_u8(&c);
	out->inline_values = take_element(&c, pcdata_count, PCDATA_INLINE_INDEX, 0);
	out->inline_tree = take_element(&c, funcdata_count, FUNCDATA_INLINE_TREE, UINT32_MAX);
	return !c.overrun;
}

static bool find_function(const struct go_table *table, uint64_t address, struct function *out)
{
	if (!table || address < table->text)
		return false;

	/* The index has one more entry, for the end of the last function. */
	uint64_t low = 0, high = table->function_count + 1;
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		struct cursor entry = index_entry(table, middle);

		if (take_field(table, &entry) <= address - table->text)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == 0 || low > table->function_count)
		return false;

	struct cursor entry = index_entry(table, low - 1);
	take_field(table, &entry);
	return parse_function(table, take_field(table, &entry), out);
}

/* Values are runs: a change of the value, then for how many instructions it holds. -1 for none. */
static int32_t value_at(const struct go_table *table, const struct function *function,
			uint32_t values, uint64_t address)
{
	struct cursor c = cursor_at(table, table->values + values);
	uint32_t value = UINT32_MAX;

	for (uint64_t end = function->entry; values;) {
		uint32_t change = (uint32_t)cursor_varint(&c);

		if (c.overrun || (!change && end != function->entry))
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		end += cursor_varint(&c) * table->quantum;
		if (address < end)
			return (int32_t)value;
	}
	return -1;
}

static const char *name_at(const struct go_table *table, uint32_t offset)
{
	struct cursor c = cursor_at(table, table->names + offset);

	return cursor_string(&c);
}

/* These leave a goroutine for good, or begin one or a thread: Go's own tracebacks end there. */
static bool begins_stack(const char *name)
{
	static const char *const roots[] = { "runtime.goexit", "runtime.mstart", "runtime.rt0_go",
					     "runtime.mcall", "runtime.morestack" };

	for (size_t i = 0; i < COUNT_OF(roots); i++)
		if (strcmp(name, roots[i]) == 0)
			return true;
	return starts_with(name, "_rt0_");
}

enum go_frame go_table_frame(const struct go_table *table, uint64_t address, int64_t *size)
{
	struct function function;

	if (!find_function(table, address, &function))
		return GO_FRAME_NONE;
	*size = value_at(table, &function, function.sp_values, address);
	if (*size < 0)
		return GO_FRAME_NONE;
	if ((function.flags & FLAG_TOP_FRAME) || begins_stack(name_at(table, function.name)))
		return GO_FRAME_OUTERMOST;
	return function.flags & FLAG_WRITES_SP ? GO_FRAME_SWITCHES_STACK : GO_FRAME_SIZED;
}

/* The call that was inlined at the address: its name, and an address of its caller's. */
static const char *take_inlined(const struct go_table *table, const struct function *function,
				uint64_t *address)
{
	bool old = table->magic == MAGIC_1_18;
	int32_t index = value_at(table, function, function->inline_values, *address);
	struct cursor c = cursor_over(table->funcdata.data, table->funcdata.size, table->swap);

	if (index < 0)
		return NULL;
	cursor_seek(&c, function->inline_tree);
	cursor_take_array(&c, (uint64_t)index, old ? 20 : 16);
	cursor_take(&c, old ? 12 : 4);

	const char *name = name_at(table, cursor_u32(&c));
	*address = function->entry + cursor_u32(&c);
	return c.overrun || !name[0] ? NULL : name;
}

static const char *file_at(const struct go_table *table, const struct function *function,
			   uint64_t address)
{
	int32_t number = value_at(table, function, function->file_values, address);
	struct cursor c = cursor_at(table, table->units);

	cursor_take_array(&c, function->unit + (uint64_t)number, sizeof(uint32_t));
	cursor_seek(&c, table->files + cursor_u32(&c));
	return number < 0 ? "" : cursor_string(&c);
}

/* Built with -trimpath, the root is empty. Then a module is told by the dot in its name. */
static bool is_standard(const struct go_table *table, const char *function, const char *file)
{
	if (table->root.size)
		return strncmp(file, (const char *)table->root.data, table->root.size) == 0;
	return file[0] != '/' && file[strcspn(file, "./")] == '/' &&
	       !starts_with(function, "main.") && !strstr(file, "_test.go");
}

size_t go_table_frames(const struct go_table *table, uint64_t address, struct source_frame *out,
		       size_t max)
{
	struct function function;
	size_t count = 0;

	if (!find_function(table, address, &function) || !name_at(table, function.name)[0] ||
	    value_at(table, &function, function.sp_values, address) < 0)
		return 0;
	for (bool inlined = true; inlined && count < max; count++) {
		uint64_t caller = address;
		const char *name = count + 1 < max ? take_inlined(table, &function, &caller) : NULL;
		const char *file = file_at(table, &function, address);
		int32_t line = value_at(table, &function, function.line_values, address);

		inlined = name;
		name = name ?: name_at(table, function.name);
		out[count] = (struct source_frame){ .function = name,
						    .file = file[0] ? file : NULL,
						    .line = (uint32_t)MAX(line, 0),
						    .language = LANGUAGE_GO,
						    .standard = is_standard(table, name, file) };
		address = caller;
	}
	return count;
}

static bool find_named(const struct go_table *table, const char *name, struct function *function,
		       uint64_t *end)
{
	for (uint64_t i = 0; i < table->function_count; i++) {
		struct cursor entry = index_entry(table, i);

		take_field(table, &entry);
		if (parse_function(table, take_field(table, &entry), function) &&
		    strcmp(name_at(table, function->name), name) == 0) {
			*end = table->text + take_field(table, &entry);
			return true;
		}
	}
	return false;
}

struct go_range go_table_find(const struct go_table *table, const char *name)
{
	struct function function;
	uint64_t end;

	return find_named(table, name, &function, &end) ? (struct go_range){ function.entry, end }
							: (struct go_range){ 0 };
}

static struct span find_root(const struct go_table *table)
{
	struct function function;
	uint64_t end;
	const char *file = find_named(table, "runtime.gopark", &function, &end)
				   ? file_at(table, &function, function.entry)
				   : "";
	const char *tail = strstr(file, "runtime/proc.go");

	return (struct span){ (const uint8_t *)file, tail ? (size_t)(tail - file) : 0 };
}

struct go_table *go_table_load(const struct elf_file *file, bool with_inlines)
{
	struct go_table table = { .swap = file->swap };

	if (!find_table(file, &table))
		return NULL;
	if (table.magic != MAGIC_1_16 && (with_inlines || !table.text)) {
		struct span module = find_module(file, &table);
		uint64_t funcdata = word_at(&table, module,
					    table.magic == MAGIC_1_18 ? MODULE_FUNCDATA_1_18
								      : MODULE_FUNCDATA_1_20);

		if (!table.text)
			table.text = word_at(&table, module, MODULE_TEXT);
		if (!table.text)
			return NULL;
		if (with_inlines && funcdata)
			table.funcdata = elf_file_bytes_at(file, funcdata, MAX_DATA_SIZE);
	}
	if (with_inlines)
		table.root = find_root(&table);

	struct go_table *copy = malloc(sizeof(*copy));
	if (copy)
		*copy = table;
	return copy;
}

void go_table_free(struct go_table *table)
{
	free(table);
}

size_t go_table_size(const struct go_table *table)
{
	return table ? table->bytes.size + table->funcdata.size : 0;
}
