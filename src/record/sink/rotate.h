/* The sink for --switch-output: it starts a new file at each checkpoint. */
#pragma once

#include <stdatomic.h>

#include "record/sink/piece.h"

struct rotate_options {
	struct pieces *pieces;
	/* A piece is written under the plain name, and gets its time stamp once it is complete. */
	struct output_file *first;
	uint64_t size_limit;  /* 0: none */
	atomic_bool *is_full; /* set once for each piece that passes it */
};

/* Borrows what the options point to. */
struct error *rotate_sink_new(const struct rotate_options *options, struct tool **out);
