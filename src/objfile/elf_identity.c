#include "objfile/elf_identity.h"

#include <elf.h>
#include <endian.h>

#define WINDOW_SIZE 2048
#define MAX_HEADERS 4096

struct elf_window {
	int fd;
	bool swap, wide;
	uint64_t window_offset;
	size_t window_size;
	uint8_t window[WINDOW_SIZE];
};

struct header_table {
	uint64_t offset;
	uint16_t entry_size, count;
};

/* As much of the range as the file and the window have. Valid until the next call. */
static struct cursor view(struct elf_window *file, uint64_t offset, uint64_t size)
{
	uint64_t skip = offset - file->window_offset;

	size = MIN(size, WINDOW_SIZE);
	if (offset < file->window_offset || skip > file->window_size ||
	    size > file->window_size - skip) {
		ssize_t n = pread(file->fd, file->window, WINDOW_SIZE, (off_t)offset);

		file->window_offset = offset;
		file->window_size = n < 0 ? 0 : (size_t)n;
		skip = 0;
	}
	return cursor_over(file->window + skip, MIN(size, file->window_size - skip), file->swap);
}

static uint64_t take_word(const struct elf_window *file, struct cursor *c)
{
	return file->wide ? cursor_u64(c) : cursor_u32(c);
}

struct build_id elf_notes_build_id(struct cursor notes, size_t alignment)
{
	static const uint8_t zeros[BUILD_ID_MAX_SIZE];

	while (cursor_left(&notes)) {
		uint32_t name_size = cursor_u32(&notes);
		uint32_t size = cursor_u32(&notes);
		uint32_t type = cursor_u32(&notes);
		const char *name = cursor_take(&notes, name_size);

		cursor_seek(&notes, ALIGN_UP(notes.at, alignment));

		const uint8_t *bytes = cursor_take(&notes, size);
		if (name && bytes && type == NT_GNU_BUILD_ID && name_size == sizeof("GNU") &&
		    memcmp(name, "GNU", name_size) == 0 &&
		    memcmp(bytes, zeros, MIN(size, sizeof(zeros))) != 0)
			return build_id_from(bytes, size);
		cursor_seek(&notes, ALIGN_UP(notes.at, alignment));
	}
	return (struct build_id){ 0 };
}

static struct build_id id_at(struct elf_window *file, uint64_t offset, uint64_t size,
			     uint64_t align)
{
	return elf_notes_build_id(view(file, offset, size), align == 8 ? 8 : 4);
}

static struct cursor header_at(struct elf_window *file, const struct header_table *table, size_t i)
{
	return view(file, table->offset + i * table->entry_size, table->entry_size);
}

static void read_segments(struct elf_window *file, const struct header_table *table,
			  struct elf_identity *out)
{
	uint64_t lowest = UINT64_MAX;

	for (size_t i = 0; i < MIN(table->count, MAX_HEADERS); i++) {
		struct cursor c = header_at(file, table, i);
		uint32_t type = cursor_u32(&c);
		uint32_t flags = file->wide ? cursor_u32(&c) : 0;
		uint64_t offset = take_word(file, &c);
		uint64_t address = take_word(file, &c);
		take_word(file, &c);
		uint64_t size = take_word(file, &c);
		uint64_t memory_size = take_word(file, &c);
		flags = file->wide ? flags : cursor_u32(&c);
		uint64_t align = take_word(file, &c);

		if (c.overrun)
			return;
		if (type == PT_NOTE && !out->id.size)
			out->id = id_at(file, offset, size, align);
		if (type != PT_LOAD)
			continue;
		lowest = MIN(lowest, address);
		out->span = MAX(out->span, address + memory_size - lowest);
		if (flags & PF_X && out->code_count < ELF_IDENTITY_MAX_SEGMENTS) {
			out->code[out->code_count].offset = offset;
			out->code[out->code_count++].size = size;
		}
	}
}

/* Modules have no segments, and some linkers leave the note out of them. */
static void read_sections(struct elf_window *file, const struct header_table *table,
			  struct elf_identity *out)
{
	for (size_t i = 0; i < MIN(table->count, MAX_HEADERS) && !out->id.size; i++) {
		struct cursor c = header_at(file, table, i);
		cursor_u32(&c);
		uint32_t type = cursor_u32(&c);
		cursor_take(&c, file->wide ? 16 : 8);
		uint64_t offset = take_word(file, &c);
		uint64_t size = take_word(file, &c);
		cursor_take(&c, 8);
		uint64_t align = take_word(file, &c);

		if (c.overrun)
			return;
		if (type == SHT_NOTE)
			out->id = id_at(file, offset, size, align);
	}
}

bool elf_identity_read(int fd, struct elf_identity *out)
{
	struct elf_window file = { .fd = fd };
	struct cursor c = view(&file, 0, sizeof(Elf64_Ehdr));
	const uint8_t *ident = cursor_take(&c, EI_NIDENT);
	struct header_table segments;
	struct header_table sections;

	*out = (struct elf_identity){ 0 };
	if (!ident || memcmp(ident, ELFMAG, SELFMAG) != 0)
		return false;
	file.wide = ident[EI_CLASS] == ELFCLASS64;
	c.swap = file.swap = (ident[EI_DATA] == ELFDATA2MSB) != (BYTE_ORDER == BIG_ENDIAN);
	cursor_u16(&c);
	uint16_t machine = cursor_u16(&c);
	cursor_u32(&c);
	take_word(&file, &c);
	segments.offset = take_word(&file, &c);
	sections.offset = take_word(&file, &c);
	cursor_take(&c, 6);
	segments.entry_size = cursor_u16(&c);
	segments.count = cursor_u16(&c);
	sections.entry_size = cursor_u16(&c);
	sections.count = cursor_u16(&c);
	if (c.overrun)
		return false;

	out->machine = machine;
	read_segments(&file, &segments, out);
	read_sections(&file, &sections, out);
	return true;
}

bool elf_has_id(int fd, const struct build_id *id)
{
	struct elf_identity identity;

	return fd >= 0 && id->size && elf_identity_read(fd, &identity) &&
	       build_id_equal(&identity.id, id);
}
