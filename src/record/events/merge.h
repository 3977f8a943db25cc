/* Empties many rings as one, in the order of their records' times. */
#pragma once

#include "record/events/evlist.h"

struct merge_source {
	uint64_t time;
	struct ring *ring;
	bool is_sideband;
};

/* Zeroed is empty. */
struct merge {
	ARRAY(struct merge_source) sources, heap;
	struct buffer copy;
};

/* `bytes` is a wire_record for a sample, and the whole record for any other type. It may change. */
typedef struct error *merge_visitor(void *context, const struct merge_source *source,
				    struct perf_event_header header, void *bytes);

struct error *merge_add(struct merge *merge, struct ring *ring, bool is_sideband);
/*
 * Visits the records up to a time that has passed. One that is still being written comes next
 * time; nothing that it caused can be ahead of it.
 */
struct error *merge_run(struct merge *merge, uint64_t until_ns, merge_visitor *visit,
			void *context);
void merge_release(struct merge *merge);
