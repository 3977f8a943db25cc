/* Reads what stands before and after a recording's records. */
#pragma once

#include "perfdata/event_set.h"
#include "perfdata/feature.h"
#include "perfdata/source.h"

struct header {
	bool pipe_mode, swap;
	/* The rest is for file mode. */
	uint64_t attr_size;
	struct section attrs, data, event_types;
	bool has_feature[FEATURE_COUNT];
	struct section features[FEATURE_COUNT];
};

/* Leaves a pipe-mode source at its first record, and makes a file-mode one seekable. */
struct error *header_read(struct source *source, struct header *out);
struct error *header_read_events(const struct header *header, const struct source *source,
				 struct event_set *events);
/* Finds the sections. After a failure, has_feature is left only for those that are whole. */
struct error *header_find_features(struct header *header, const struct source *source);
