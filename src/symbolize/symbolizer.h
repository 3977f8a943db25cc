/* Names for the addresses of a stream. Files are read when first asked about. */
#pragma once

#include "locate/locator.h"
#include "symbolize/code_names.h"

struct symbolizer_options {
	enum name_effort effort;
};

struct symbolizer;

/* Borrows locator and machine. */
struct error *symbolizer_new(struct locator *locator, struct machine *machine,
			     const struct symbolizer_options *options, struct symbolizer **out);
void symbolizer_free(struct symbolizer *symbolizer);
/* Takes in a record of any type, for the names and JIT maps that a recording holds. */
struct error *symbolizer_update(struct symbolizer *symbolizer, const struct record *rec);

/* Cheap. For a caller's frame, pass the return address less one. process may be NULL. */
struct location symbolizer_locate(struct symbolizer *symbolizer, struct process *process,
				  unsigned cpumode, uint64_t address);
/*
 * What the stream calls the location, unless a file here has more detail. The names are demangled,
 * live until the next call, and may hold any bytes.
 */
struct error *symbolizer_find(struct symbolizer *symbolizer, const struct location *location,
			      struct code_names *out);

DEFINE_CLEANUP(struct symbolizer *, symbolizer_free)
