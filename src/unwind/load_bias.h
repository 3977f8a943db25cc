/* Where a mapped file's addresses are in its process. */
#pragma once

#include "machine/address_space.h"
#include "objfile/elf_file.h"

static inline bool maps_code_of(const struct mapping *mapping, const struct elf_segment *segment)
{
	return segment->executable && mapping->file_offset < segment->offset + segment->size &&
	       segment->offset < mapping->file_offset + (mapping->end - mapping->start);
}

/* What to add to an address as linked. False where the mapping holds none of the file's code. */
static inline bool find_load_bias(const struct elf_file *file, const struct mapping *mapping,
				  uint64_t *out)
{
	const struct elf_segment *code = &file->moved_code;

	for (size_t i = 0; !maps_code_of(mapping, code); code = &file->segments.items[i++])
		if (i == file->segments.count)
			return false;
	*out = mapping->start - mapping->file_offset + code->offset - code->address;
	return true;
}
