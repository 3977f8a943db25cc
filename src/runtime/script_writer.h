/* Turns script frames into a sample's sections, and defines their functions at first use. */
#pragma once

#include "runtime/interface/runtime.h"

/* Zeroed is ready. */
struct script_writer {
	struct table functions;
	uint64_t last_id;
	uint64_t forgotten; /* how often */
	struct buffer key, definitions, section, scratch;
};

/* Appends to `sections`. The definitions go to the sample's `next`. */
struct error *script_writer_store(struct script_writer *writer, const struct runtime_sample *sample,
				  struct buffer *sections);
/* What follows must stand alone. */
void script_writer_forget(struct script_writer *writer);
void script_writer_release(struct script_writer *writer);
