/* Opens the ELF files behind a mapping. */
#pragma once

#include "locate/locator.h"
#include "objfile/elf_file.h"

/* Where a mapped file's bytes can be had again. */
struct elf_source {
	struct locator *locator;
	const struct process *process; /* may be NULL */
	const struct file *file;
};

/* These give NULL where there is no such file, or it is not ELF. */
struct elf_file *elf_file_open(const struct elf_source *source);
/* The separate debug file of `file`, which must not be detached yet. */
struct elf_file *elf_file_open_debug(const struct elf_source *source, struct elf_file *file);
/* The same without asking a server. */
struct elf_file *elf_file_open_local_debug(const struct elf_source *source, struct elf_file *file);
/* The file into which dwz moved what `file` shares with other debug files. */
struct elf_file *elf_file_open_shared(const struct elf_source *source, const struct elf_file *file);
