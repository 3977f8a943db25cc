/* Names for the addresses of a stream. Files are read when first asked about. */
#pragma once

#include "locate/locator.h"

#define SYMBOLIZER_MAX_INLINES 16

/* An address, in a form that stays valid after its mapping and its process are gone. */
struct location {
	const struct file *file; /* NULL: unmapped */
	uint64_t offset;	 /* in the file; the address itself for kernel and JIT code */
	uint64_t image;		 /* the process's, for JIT code; else 0 */
};

struct symbolizer_options {
	bool inlines; /* reads DWARF, which is slow */
};

struct symbolizer;

/* Borrows locator and machine. */
struct error *symbolizer_new(struct locator *locator, struct machine *machine,
			     const struct symbolizer_options *options, struct symbolizer **out);
void symbolizer_free(struct symbolizer *symbolizer);
/* Takes in a record of any type, for the JIT maps that a recording holds. */
struct error *symbolizer_update(struct symbolizer *symbolizer, const struct record *rec);

/* Cheap. For a caller's frame, pass the return address less one. process may be NULL. */
struct location symbolizer_locate(struct symbolizer *symbolizer, struct process *process,
				  unsigned cpumode, uint64_t address);
/*
 * The demangled functions at a location, innermost first; none where it cannot be named. They
 * live until the next call, and may hold any bytes.
 */
struct error *symbolizer_names(struct symbolizer *symbolizer, const struct location *location,
			       const char *names[SYMBOLIZER_MAX_INLINES], size_t *count);

DEFINE_CLEANUP(struct symbolizer *, symbolizer_free)
