/* The names in one mapped file, from all the places where it may keep them. */
#pragma once

#include "locate/elf_source.h"
#include "symbolize/code_names.h"

struct file_names;

/* Gives NULL, and no error, where the file has no more than the detail that is `known` already. */
struct error *file_names_load(const struct elf_source *source, enum name_effort effort,
			      enum name_detail known, struct file_names **out);
void file_names_free(struct file_names *names);
/* The memory that it takes, roughly. names may be NULL. */
size_t file_names_size(const struct file_names *names);
/* The names at an offset, unless *out has as much detail already. They live until the next call. */
struct error *file_names_find(struct file_names *names, uint64_t offset, struct code_names *out);

DEFINE_CLEANUP(struct file_names *, file_names_free)
