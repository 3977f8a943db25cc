/* The source line and the inlined calls at an address, from DWARF. A unit is indexed when hit. */
#pragma once

#include "objfile/elf_file.h"
#include "objfile/source_frame.h"

struct debug_info;

/* The memory that loading it takes, roughly; 0 where it has none. file may be NULL. */
uint64_t debug_info_size(const struct elf_file *file);
/* NULL where it cannot be read. It borrows the files, which may then be detached. */
struct debug_info *debug_info_load(struct elf_file *file, struct elf_file *shared /* or NULL */);
void debug_info_free(struct debug_info *info);
/*
 * The frames at an address, innermost first, with mangled names. The last is the function that
 * holds the others, and is left without a name. Gives their number. info may be NULL.
 */
size_t debug_info_frames(struct debug_info *info, uint64_t address, struct source_frame *out,
			 size_t max_frames);
