/*
 * What a stream says of itself: events, their names, features and build ids. Files and pipes tell
 * it in different places; this gives the chain the one shape that record.h describes.
 */
#pragma once

#include "perfdata/header.h"

struct preamble {
	struct event_set events;
	size_t events_announced;
	bool started; /* a record has gone to the chain */
	bool swap;
	struct buffer event_desc, build_ids; /* sections that wait for the events */
	uint64_t build_ids_offset;
	uint64_t feature_bytes;
};

struct error *preamble_take_file_features(struct preamble *preamble, const struct header *header,
					  const struct source *source, struct tool *chain);
/* Takes a record of one of perf's own types. *taken is false if it should go to the chain. */
struct error *preamble_take_record(struct preamble *preamble, const struct record *rec,
				   struct tool *chain, bool *taken);
/* Tells the chain what is new. Call it before any other record goes there, and at the end. */
struct error *preamble_announce(struct preamble *preamble, struct tool *chain);
void preamble_release(struct preamble *preamble);
