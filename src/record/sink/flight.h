/* The sink for --flight: it keeps the stream's recent past in memory, and writes it on demand. */
#pragma once

#include "base/units.h"
#include "locate/locator.h"
#include "record/sink/piece.h"

#define FLIGHT_MAX_BYTES (256 * MIB)

struct flight_options {
	struct pieces *pieces;
	struct output_file *last; /* is written at the finish */
	uint64_t window_ns;
	uint64_t trigger_ns; /* 0: none */
	struct machine *machine;
	struct locator *locator;
};

/* How often it wants a checkpoint: it forgets, and sees open waits, only at those. */
uint64_t flight_checkpoint_interval(uint64_t window_ns, uint64_t trigger_ns);
/* Borrows what the options point to. A requested checkpoint writes a piece. */
struct error *flight_sink_new(const struct flight_options *options, struct tool **out);
