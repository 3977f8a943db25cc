/*
 * What tells one ELF file from another. It is asked of every mapped file, and so takes one read
 * where libelf takes several. Nothing is mapped, so a file may shrink meanwhile.
 */
#pragma once

#include "perfdata/build_id.h"

#define ELF_IDENTITY_MAX_SEGMENTS 8

struct elf_identity {
	struct build_id id; /* size 0 where it has no GNU build id */
	uint16_t machine;
	uint64_t span; /* of all its segments in memory */
	size_t code_count;
	struct {
		uint64_t offset, size;
	} code[ELF_IDENTITY_MAX_SEGMENTS];
};

/* False, with *out zeroed, where it is not an ELF file. */
bool elf_identity_read(int fd, struct elf_identity *out);
/* False where the file is not ELF or has another id. */
bool elf_has_id(int fd, const struct build_id *id);
/* The GNU build id among some notes. */
struct build_id elf_notes_build_id(struct cursor notes, size_t alignment);
