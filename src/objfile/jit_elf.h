/* Makes a shared object of one function that a JIT compiled, for readers that know only ELF. */
#pragma once

#include "objfile/jitdump_file.h"
#include "perfdata/build_id.h"

/* Where the function is: in the file, and as linked. */
#define JIT_ELF_CODE_OFFSET 0x100

/* The id follows from the contents, so the same function always gives the same file. */
struct error *jit_elf_build(const struct jit_function *function, unsigned elf_machine, bool swap,
			    struct buffer *out, struct build_id *id);
