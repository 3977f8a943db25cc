/*
 * A JVM writes its map of functions as it exits, after all its samples. So a first reading notes
 * the JIT addresses that have no name, and if the end of the stream names them, a second uses that.
 */
#pragma once

#include "symbolize/symbolizer.h"

/* Of one stream. Zeroed is empty. */
struct late_names {
	struct table addresses;
	bool found; /* reading the stream again would name more */
};

/* For a JIT location that has no name yet. *name is NULL in the first reading. */
struct error *late_names_ask(struct late_names *late, const struct location *location,
			     const char **name);
/* At the end of the stream. */
struct error *late_names_settle(struct late_names *late, struct symbolizer *symbolizer);
void late_names_release(struct late_names *late);
