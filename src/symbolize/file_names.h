/* The names in one mapped file, from all the places where it may keep them. */
#pragma once

#include "locate/elf_source.h"

/* A function at an address, as the file spells it. */
struct raw_name {
	const char *text;
	bool is_symbol; /* so it may be mangled, or have a version */
	bool is_plt;
};

struct file_names;

/* Gives NULL, and no error, where the file cannot be read. */
struct error *file_names_load(const struct elf_source *source, bool inlines,
			      struct file_names **out);
void file_names_free(struct file_names *names);
/* The memory that it takes, roughly. names may be NULL. */
size_t file_names_size(const struct file_names *names);
/* The functions at an offset of the file, innermost first. Gives their number. */
size_t file_names_find(struct file_names *names, uint64_t offset, struct raw_name *out);

DEFINE_CLEANUP(struct file_names *, file_names_free)
