/* Reads a jitdump file, in which a JIT logs each function that it compiles or moves. */
#pragma once

#include "perfdata/sample.h"

struct jit_function {
	uint64_t time, index, address, size;
	bool moved; /* it is an earlier function, at a new address; what follows is empty */
	const char *name;
	struct span code;
	/* Its unwind tables, made to follow the code at the next multiple of 8. */
	struct span eh_frame, eh_frame_header;
};

struct jitdump_file {
	int fd;
	bool swap;
	unsigned elf_machine;
	uint64_t offset; /* of the next record */
	struct buffer record, unwinding;
};

/* Takes fd, also on failure. Release the dump either way. */
struct error *jitdump_file_open(int fd, struct jitdump_file *out);
/*
 * The next function, which lives until the next call. found is false at the end of what has been
 * written so far.
 */
struct error *jitdump_file_next(struct jitdump_file *dump, struct jit_function *out, bool *found);
void jitdump_file_release(struct jitdump_file *dump);
