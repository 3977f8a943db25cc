/* Where a mapped file's addresses are in its process. */
#pragma once

#include "machine/address_space.h"
#include "objfile/elf_file.h"

/* What to add to an address as linked. False where the mapping holds none of the file's code. */
static inline bool find_load_bias(const struct elf_file *file, const struct mapping *mapping,
				  uint64_t *out)
{
	ARRAY_FOR_EACH(segment, file->segments) {
		if (segment->executable && mapping->file_offset < segment->offset + segment->size &&
		    segment->offset < mapping->file_offset + (mapping->end - mapping->start)) {
			*out = mapping->start - mapping->file_offset + segment->offset -
			       segment->address;
			return true;
		}
	}
	return false;
}
