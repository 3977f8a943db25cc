#include "objfile/jit_elf.h"

#include <elf.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define ALIGNMENT 8
#define ID_SIZE sizeof(XXH128_canonical_t)

enum {
	NONE,
	TEXT,
	EH_FRAME,
	EH_FRAME_HEADER,
	NOTE,
	SYMBOLS,
	STRINGS,
	SECTION_NAMES,
	SECTION_COUNT
};

static const struct section_kind {
	const char *name;
	uint32_t type, flags;
} kinds[SECTION_COUNT] = {
	[NONE] = { "", SHT_NULL, 0 },
	[TEXT] = { ".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR },
	[EH_FRAME] = { ".eh_frame", SHT_PROGBITS, SHF_ALLOC },
	[EH_FRAME_HEADER] = { ".eh_frame_hdr", SHT_PROGBITS, SHF_ALLOC },
	[NOTE] = { ".note.gnu.build-id", SHT_NOTE, SHF_ALLOC },
	[SYMBOLS] = { ".symtab", SHT_SYMTAB, 0 },
	[STRINGS] = { ".strtab", SHT_STRTAB, 0 },
	[SECTION_NAMES] = { ".shstrtab", SHT_STRTAB, 0 },
};

struct extent {
	uint64_t offset, size;
};

static void append_note(struct buffer *b)
{
	buffer_u32(b, sizeof(ELF_NOTE_GNU));
	buffer_u32(b, ID_SIZE);
	buffer_u32(b, NT_GNU_BUILD_ID);
	buffer_put(b, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU));
	buffer_zeros(b, ID_SIZE);
}

static void append_symbols(struct buffer *b, uint64_t code_size)
{
	buffer_zeros(b, sizeof(Elf64_Sym));
	buffer_u32(b, 1); /* its name is the only string */
	buffer_u8(b, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC));
	buffer_u8(b, STV_DEFAULT);
	buffer_u16(b, TEXT);
	buffer_u64(b, JIT_ELF_CODE_OFFSET);
	buffer_u64(b, code_size);
}

static void append_contents(struct buffer *b, const struct jit_function *function, int section)
{
	if (section == TEXT) {
		buffer_put(b, function->code.data, function->code.size);
	} else if (section == EH_FRAME) {
		buffer_put(b, function->eh_frame.data, function->eh_frame.size);
	} else if (section == EH_FRAME_HEADER) {
		buffer_put(b, function->eh_frame_header.data, function->eh_frame_header.size);
	} else if (section == NOTE) {
		append_note(b);
	} else if (section == SYMBOLS) {
		append_symbols(b, function->code.size);
	} else if (section == STRINGS) {
		buffer_u8(b, 0);
		buffer_put(b, function->name, strlen(function->name) + 1);
	} else {
		for (int i = 0; i < SECTION_COUNT; i++)
			buffer_put(b, kinds[i].name, strlen(kinds[i].name) + 1);
	}
}

static void append_section_headers(struct buffer *b, const struct extent *extents)
{
	uint32_t name = 1;

	buffer_zeros(b, sizeof(Elf64_Shdr));
	for (int i = TEXT; i < SECTION_COUNT; i++) {
		buffer_u32(b, extents[i].size ? name : 0);
		buffer_u32(b, extents[i].size ? kinds[i].type : SHT_NULL);
		buffer_u64(b, kinds[i].flags);
		buffer_u64(b, kinds[i].flags & SHF_ALLOC ? extents[i].offset : 0);
		buffer_u64(b, extents[i].offset);
		buffer_u64(b, extents[i].size);
		buffer_u32(b, i == SYMBOLS ? STRINGS : 0);
		buffer_u32(b, i == SYMBOLS); /* the first global symbol */
		buffer_u64(b, i == NOTE ? 4 : 1);
		buffer_u64(b, i == SYMBOLS ? sizeof(Elf64_Sym) : 0);
		name += (uint32_t)strlen(kinds[i].name) + 1;
	}
}

static void append_segment(struct buffer *b, uint32_t type, uint32_t flags, struct extent extent)
{
	buffer_u32(b, type);
	buffer_u32(b, flags);
	for (int i = 0; i < 3; i++) /* in the file, in memory, physically */
		buffer_u64(b, extent.offset);
	buffer_u64(b, extent.size);
	buffer_u64(b, extent.size);
	buffer_u64(b, 4);
}

static void append_headers(struct buffer *b, unsigned elf_machine, const struct extent *extents,
			   uint64_t section_headers)
{
	bool little = b->swap != (BYTE_ORDER == LITTLE_ENDIAN);
	uint8_t ident[EI_NIDENT] = { ELFMAG0,	ELFMAG1,    ELFMAG2,
				     ELFMAG3,	ELFCLASS64, little ? ELFDATA2LSB : ELFDATA2MSB,
				     EV_CURRENT };

	buffer_put(b, ident, sizeof(ident));
	buffer_u16(b, ET_DYN);
	buffer_u16(b, (uint16_t)elf_machine);
	buffer_u32(b, EV_CURRENT);
	buffer_u64(b, 0); /* no entry point */
	buffer_u64(b, sizeof(Elf64_Ehdr));
	buffer_u64(b, section_headers);
	buffer_u32(b, 0);
	buffer_u16(b, sizeof(Elf64_Ehdr));
	buffer_u16(b, sizeof(Elf64_Phdr));
	buffer_u16(b, 2);
	buffer_u16(b, sizeof(Elf64_Shdr));
	buffer_u16(b, SECTION_COUNT);
	buffer_u16(b, SECTION_NAMES);
	append_segment(b, PT_LOAD, PF_R | PF_X, (struct extent){ 0, extents[SYMBOLS].offset });
	append_segment(b, PT_NOTE, PF_R, extents[NOTE]);
}

struct error *jit_elf_build(const struct jit_function *function, unsigned elf_machine, bool swap,
			    struct buffer *out, struct build_id *id)
{
	struct extent extents[SECTION_COUNT] = { 0 };

	buffer_clear(out);
	out->swap = swap;
	buffer_zeros(out, JIT_ELF_CODE_OFFSET);
	for (int i = TEXT; i < SECTION_COUNT; i++) {
		if (i != EH_FRAME_HEADER)
			buffer_align(out, ALIGNMENT);
		extents[i].offset = out->size;
		append_contents(out, function, i);
		extents[i].size = out->size - extents[i].offset;
	}
	buffer_align(out, ALIGNMENT);

	AUTO_BUFFER struct buffer headers = { .swap = swap };
	append_headers(&headers, elf_machine, extents, out->size);
	append_section_headers(out, extents);
	TRY(error_first(buffer_check(out), buffer_check(&headers)));
	memcpy(out->data, headers.data, headers.size);

	XXH128_canonical_t hash;
	XXH128_canonicalFromHash(&hash, XXH3_128bits(out->data, out->size));
	memcpy(out->data + extents[NOTE].offset + extents[NOTE].size - ID_SIZE, &hash, ID_SIZE);
	*id = build_id_from(&hash, ID_SIZE);
	return NULL;
}
