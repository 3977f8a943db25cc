/* The sink that adds to an archive each file that is needed to name a stream's addresses. */
#pragma once

#include "locate/archive_writer.h"
#include "locate/locator.h"

struct pack_counts {
	size_t packed, missing;
};

/* Goes after the track and unwind tools. Borrows all. The log is told of each missing file. */
struct error *pack_sink_new(struct machine *machine, struct locator *locator,
			    struct archive_writer *writer, const struct log *log,
			    struct pack_counts *counts, struct tool **out);
