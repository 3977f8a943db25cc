/* A file's machine code, read a block at a time when it is first wanted. */
#pragma once

#include "locate/elf_source.h"

/* How many bytes a read gives, where the code has as many. */
#define CODE_SPAN_SIZE 32

struct code_reader {
	const struct elf_file *layout; /* may be detached */
	const struct elf_source *source;
	struct table *blocks; /* what has been read; it outlives the reader */
};

/* The code from an address on, and that just before it. Empty where there is none. */
struct span code_at(const struct code_reader *reader, uint64_t address);
struct span code_before(const struct code_reader *reader, uint64_t address);
/* The memory that the blocks take. */
size_t code_blocks_size(const struct table *blocks);
