#include "symbolize/file_names.h"

#include <lzma.h>

#include "base/units.h"
#include "objfile/debug_info.h"
#include "objfile/demangle.h"
#include "objfile/elf_identity.h"
#include "objfile/go_table.h"
#include "objfile/symbol_table.h"
#include "symbolize/runtime_library.h"

#define MAX_MINI_DEBUG_SIZE (128 * MIB)
#define HUGE_DWARF_SIZE (256 * MIB)

struct file_names {
	struct file_traits traits;
	struct elf_file *file, *debug_file, *mini_debug_file, *shared_file;
	struct symbol_table symbols;
	struct go_table *go;
	struct debug_info *dwarf;
	uint64_t dwarf_size;
	struct buffer text; /* of the last answer */
};

/* MiniDebugInfo: an ELF file of the symbols that are not exported, packed with xz. */
static struct elf_file *open_mini_debug(const struct elf_file *file)
{
	struct span packed = elf_section_bytes(elf_file_section(file, ".gnu_debugdata", NULL));
	lzma_stream stream = { .next_in = packed.data, .avail_in = packed.size };
	AUTO_BUFFER struct buffer image = { 0 };
	lzma_ret outcome = LZMA_OK;

	if (!packed.size || lzma_stream_decoder(&stream, MAX_MINI_DEBUG_SIZE, 0) != LZMA_OK)
		return NULL;
	while (outcome == LZMA_OK && image.size < MAX_MINI_DEBUG_SIZE &&
	       buffer_reserve(&image, packed.size)) {
		stream.next_out = image.data + image.size;
		stream.avail_out = image.capacity - image.size;
		outcome = lzma_code(&stream, LZMA_FINISH);
		image.size = image.capacity - stream.avail_out;
	}
	lzma_end(&stream);
	return outcome == LZMA_STREAM_END ? elf_file_from_memory(TAKE(image.data), image.size)
					  : NULL;
}

static struct error *load_symbols(struct file_names *names)
{
	struct symbol_table *table = &names->symbols;

	TRY(symbol_table_add(table, names->file, SHT_SYMTAB));
	if (!table->symbols.count && names->debug_file)
		TRY(symbol_table_add(table, names->debug_file, SHT_SYMTAB));
	if (!table->symbols.count)
		names->mini_debug_file = open_mini_debug(names->file);
	if (names->mini_debug_file)
		TRY(symbol_table_add(table, names->mini_debug_file, SHT_SYMTAB));
	TRY(symbol_table_add(table, names->file, SHT_DYNSYM));
	TRY(symbol_table_add_plt(table, names->file));
	return symbol_table_index(table);
}

static bool has_section(const struct elf_file *file, const char *name)
{
	return file && elf_file_section(file, name, NULL);
}

/* Opens a separate debug file where that may add something. Gives the file whose DWARF to read. */
static struct elf_file *find_dwarf(struct file_names *names, const struct elf_source *source,
				   bool thorough, bool wants_lines)
{
	bool has_dwarf = debug_info_size(names->file);
	bool lacks_lines = wants_lines && !has_dwarf;

	if (!has_section(names->file, ".symtab") || (lacks_lines && thorough))
		names->debug_file = elf_file_open_debug(source, names->file);
	else if (lacks_lines)
		names->debug_file = elf_file_open_local_debug(source, names->file);

	struct elf_file *dwarf = has_dwarf ? names->file : names->debug_file;
	uint64_t size = wants_lines ? debug_info_size(dwarf) : 0;
	return size && (thorough || size < HUGE_DWARF_SIZE) ? dwarf : NULL;
}

static enum name_detail symbol_detail(const struct file_names *names)
{
	return has_section(names->file, ".symtab") || has_section(names->debug_file, ".symtab") ||
			       has_section(names->file, ".gnu_debugdata")
		       ? DETAIL_SYMBOLS
		       : DETAIL_EXPORTS;
}

struct error *file_names_load(const struct elf_source *source, enum name_effort effort,
			      enum name_detail known, struct file_names **out)
{
	bool thorough = effort == EFFORT_THOROUGH;
	bool wants_lines =
		thorough || (effort == EFFORT_USUAL && !is_runtime_library(source->file->path));

	*out = NULL;
	if (known >= (wants_lines ? DETAIL_LINES : DETAIL_SYMBOLS))
		return NULL;

	AUTO(file_names_free) struct file_names *names = calloc(1, sizeof(*names));
	if (!names)
		return error_no_memory();
	names->file = elf_file_open(source);
	TRY(elf_check_memory());
	if (!names->file)
		return NULL;
	names->go = go_table_load(names->file, true);
	TRY(elf_check_memory());

	struct elf_file *dwarf = find_dwarf(names, source, thorough, wants_lines && !names->go);
	names->traits.is_static = !names->file->needs_libraries;
	names->traits.detail = dwarf || names->go ? DETAIL_LINES : symbol_detail(names);
	TRY(elf_check_memory());
	if (names->traits.detail <= known)
		return NULL;
	TRY(load_symbols(names));
	if (dwarf) {
		TRY(elf_check_memory());
		names->shared_file = elf_file_open_shared(source, dwarf);
		names->dwarf = debug_info_load(dwarf, names->shared_file);
		names->dwarf_size = debug_info_size(dwarf) + debug_info_size(names->shared_file);
	}
	if (!names->dwarf && !names->go)
		names->traits.detail = symbol_detail(names);
	TRY(elf_check_memory());
	/* A build may have written another program over it meanwhile. */
	if (source->file->id.size && !elf_has_id(names->file->fd, &source->file->id))
		return NULL;
	elf_file_detach(names->file);
	elf_file_detach(names->shared_file);
	elf_file_detach(names->debug_file);
	*out = TAKE(names);
	return NULL;
}

void file_names_free(struct file_names *names)
{
	if (!names)
		return;
	buffer_release(&names->text);
	debug_info_free(names->dwarf);
	go_table_free(names->go);
	symbol_table_release(&names->symbols);
	elf_file_free(names->mini_debug_file);
	elf_file_free(names->debug_file);
	elf_file_free(names->shared_file);
	elf_file_free(names->file);
	free(names);
}

size_t file_names_size(const struct file_names *names)
{
	enum {
		PER_FILE = 32 << 10,
		PER_SYMBOL = 128
	};

	if (!names)
		return 0;

	return PER_FILE + names->symbols.symbols.count * PER_SYMBOL + go_table_size(names->go) +
	       names->dwarf_size;
}

static struct error *demangle_all(struct buffer *text, bool is_plt, struct code_names *names)
{
	size_t starts[MAX_FRAMES_AT_ADDRESS];

	buffer_clear(text);
	for (size_t i = 0; i < names->count; i++) {
		struct source_frame *frame = &names->frames[i];

		starts[i] = text->size;
		frame->language = demangle_append(text, frame->function) ?: frame->language;
		if (is_plt)
			buffer_printf(text, "@plt");
		buffer_u8(text, 0);
	}
	TRY(buffer_check(text));
	for (size_t i = 0; i < names->count; i++)
		names->frames[i].function = (const char *)text->data + starts[i];
	return NULL;
}

struct error *file_names_find(struct file_names *names, uint64_t offset, struct code_names *out)
{
	const struct elf_segment *segment = elf_file_segment_at_offset(names->file, offset);

	if (names->traits.detail <= out->traits.detail)
		return NULL;
	out->traits = names->traits;
	out->count = 0;
	if (!segment)
		return NULL;

	uint64_t address = offset - segment->offset + segment->address;
	out->count = go_table_frames(names->go, address, out->frames, COUNT_OF(out->frames));

	const struct symbol *symbol =
		out->count ? NULL : symbol_table_find(&names->symbols, address);
	if (!symbol)
		return NULL;
	out->frames[0] = (struct source_frame){ 0 };
	out->count =
		debug_info_frames(names->dwarf, address, out->frames, COUNT_OF(out->frames)) ?: 1;
	out->frames[out->count - 1].function = symbol->name;
	return demangle_all(&names->text, symbol->is_plt, out);
}
