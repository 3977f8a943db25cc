#include "symbolize/file_names.h"

#include <lzma.h>

#include "base/units.h"
#include "objfile/go_table.h"
#include "objfile/inline_table.h"
#include "objfile/symbol_table.h"
#include "symbolize/symbolizer.h"

#define MAX_MINI_DEBUG_SIZE (128 * MIB)

struct file_names {
	struct elf_file *file, *debug_file, *mini_debug_file, *shared_file;
	struct symbol_table symbols;
	struct go_table *go;
	struct inline_table *inlines;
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
	return symbol_table_add_plt(table, names->file);
}

struct error *file_names_load(const struct elf_source *source, bool inlines,
			      struct file_names **out)
{
	AUTO(file_names_free) struct file_names *names = calloc(1, sizeof(*names));

	*out = NULL;
	if (!names)
		return error_no_memory();
	names->file = elf_file_open(source);
	TRY(elf_check_memory());
	if (!names->file)
		return NULL;

	bool has_dwarf = elf_file_debug_section(names->file, "info");
	bool has_symbols = elf_file_section(names->file, ".symtab", NULL);
	TRY(elf_check_memory());
	if (!has_symbols || (inlines && !has_dwarf))
		names->debug_file = elf_file_open_debug(source, names->file);
	TRY(elf_check_memory());
	TRY(load_symbols(names));
	names->go = go_table_load(names->file, true);

	struct elf_file *dwarf = has_dwarf ? names->file : names->debug_file;
	if (inlines && !names->go && dwarf) {
		names->shared_file = elf_file_open_shared(source, dwarf);
		names->inlines = inline_table_load(dwarf, names->shared_file);
	}
	TRY(elf_check_memory());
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
	inline_table_free(names->inlines);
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

	size_t size =
		PER_FILE + names->symbols.symbols.count * PER_SYMBOL + go_table_size(names->go);
	if (names->inlines)
		size += (names->debug_file ? names->debug_file : names->file)->size;
	return size;
}

size_t file_names_find(struct file_names *names, uint64_t offset, struct raw_name *out)
{
	const struct elf_segment *segment = elf_file_segment_at_offset(names->file, offset);
	if (!segment)
		return 0;

	uint64_t address = offset - segment->offset + segment->address;
	const char *found[SYMBOLIZER_MAX_INLINES];
	size_t count = go_table_names(names->go, address, found, COUNT_OF(found));
	const struct symbol *symbol = count ? NULL : symbol_table_find(&names->symbols, address);
	if (symbol)
		count = inline_table_names(names->inlines, address, found, COUNT_OF(found) - 1);
	for (size_t i = 0; i < count; i++)
		out[i] = (struct raw_name){ found[i], symbol, false };
	if (symbol)
		out[count++] = (struct raw_name){ symbol->name, true, symbol->is_plt };
	return count;
}
