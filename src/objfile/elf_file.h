/*
 * An ELF file. Another's is read with pread and never mapped, so that one that shrinks cannot crash
 * us. A user reads what it needs and then detaches, so that no descriptor stays open.
 */
#pragma once

#include <gelf.h>

#include "base/array.h"
#include "perfdata/build_id.h"
#include "perfdata/sample.h"

struct elf_segment {
	uint64_t offset, address, size; /* of the part that is in the file */
	bool executable, writable;
};

struct elf_file {
	Elf *elf;
	int fd;	     /* -1 once detached */
	void *image; /* owned, where the file is in memory */
	uint64_t size, entry;
	uint64_t data_start, data_end; /* of its writable memory, as linked */
	unsigned machine;	       /* EM_* */
	bool is_64_bit, swap;
	bool needs_libraries; /* it is not linked statically */
	struct build_id id;
	bool fixed_address; /* it runs where it was linked */
	ARRAY(struct elf_segment) segments;
	struct elf_segment moved_code; /* see elf_file_follow_mapping; else of size 0 */
};

/* These give NULL where it is not ELF, or fd is -1. Each takes what it is given. */
struct elf_file *elf_file_from_fd(int fd);
/* For a copy that we made, which nobody writes to. It is mapped, so only what is used is read. */
struct elf_file *elf_file_from_copy(int fd);
struct elf_file *elf_file_from_memory(void *image, size_t size);
/* Closes the descriptor. What has been read stays valid. */
void elf_file_detach(struct elf_file *file);
void elf_file_free(struct elf_file *file);

/*
 * patchelf and the like move code within a file, and keep its build id. This takes a mapping of
 * code from any file with the id, and makes that file's offsets lead to the right addresses.
 */
void elf_file_follow_mapping(struct elf_file *file, uint64_t start, uint64_t offset, uint64_t size);
/* The segment that holds an offset of the file, or an address as linked; or NULL. */
const struct elf_segment *elf_file_segment_at_offset(const struct elf_file *file, uint64_t offset);
const struct elf_segment *elf_file_segment_at(const struct elf_file *file, uint64_t address);

/* A section that has bytes in the file, or NULL. header may be NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
/* The same for ".debug_NAME", under its old compressed name too. */
Elf_Scn *elf_file_debug_section(const struct elf_file *file, const char *name);
/* These give an empty span for what cannot be read. The bytes live as long as the file. */
struct span elf_section_bytes(Elf_Scn *section /* may be NULL */);
struct span elf_file_bytes_at(const struct elf_file *file, uint64_t address, uint64_t max_size);

/*
 * To libelf, and so to us, what there was no memory for is just absent. Where that must not pass in
 * silence, clear errno, read, and then ask this.
 */
static inline struct error *elf_check_memory(void)
{
	return errno == ENOMEM ? error_no_memory() : NULL;
}

DEFINE_CLEANUP(struct elf_file *, elf_file_free)
