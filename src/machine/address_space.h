/* Mappings that do not overlap, by address. NULL is empty. A fork shares them until one changes. */
#pragma once

#include "machine/file.h"

#define ADDRESS_SPACE_MAX_MAPPINGS (1 << 20)

/* Valid until the machine's next record. */
struct mapping {
	uint64_t start, end;
	uint64_t file_offset; /* for the kernel, the address of the symbol that its record names */
	struct file *file;
	uint32_t prot, flags;
	bool marked; /* by machine_mark_mapping */
};

struct address_space;

/* The new mapping replaces whatever it overlaps. */
struct error *address_space_insert(struct address_space **owner, const struct mapping *mapping);
const struct mapping *address_space_find(struct address_space *space, uint64_t address);
/* In the order of addresses; NULL past the last. */
const struct mapping *address_space_at(struct address_space *space, size_t index);
struct address_space *address_space_share(struct address_space *space);
void address_space_drop(struct address_space *space);
