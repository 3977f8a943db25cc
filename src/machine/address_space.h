/* Mappings that do not overlap, by address. NULL is empty. A fork shares what it leaves alone. */
#pragma once

#include "machine/file.h"

/* Valid until the machine's next record. */
struct mapping {
	uint64_t start, end;
	uint64_t file_offset; /* for the kernel, the address of the symbol that its record names */
	struct file *file;
	uint32_t prot, flags;
	bool marked; /* by machine_mark_mapping */
};

/* What the mapping has between two addresses. */
struct mapping mapping_part(const struct mapping *mapping, uint64_t start, uint64_t end);

struct address_space;

/* The new mapping replaces whatever it overlaps. */
struct error *address_space_insert(struct address_space **owner, const struct mapping *mapping);
/* The one at the address, the first from there, the last to start below it; or NULL. */
const struct mapping *address_space_find(const struct address_space *space, uint64_t address);
const struct mapping *address_space_from(const struct address_space *space, uint64_t address);
const struct mapping *address_space_below(const struct address_space *space, uint64_t address);
struct address_space *address_space_share(struct address_space *space);
void address_space_drop(struct address_space *space);
