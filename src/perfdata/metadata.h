/* What a writer keeps of a stream besides its records, to be laid out for a file or a pipe. */
#pragma once

#include "base/array.h"
#include "base/table.h"
#include "perfdata/event.h"
#include "perfdata/feature.h"
#include "perfdata/layout.h"
#include "perfdata/zstd.h"

/* Zeroed is empty. */
struct metadata {
	bool swap, pipe_mode;
	ARRAY(struct event *) events;
	bool has_feature[FEATURE_COUNT];
	struct buffer features[FEATURE_COUNT];
	struct table known_build_ids;
	ARRAY(struct section) aux_records;
	const struct compressor *compressor; /* NULL without compression */
};

struct error *metadata_add_event(struct metadata *meta, const struct event *event);
struct error *metadata_add_feature(struct metadata *meta, const struct record *rec);
/* *added is false for an entry that it already has. */
struct error *metadata_add_build_id(struct metadata *meta, const struct record *rec, bool *added);
/* Notes the place of a RECORD_AUXTRACE, for the index by which perf finds them. */
struct error *metadata_add_aux_record(struct metadata *meta, struct section place);
/* Makes anew the sections that describe the events, the compression and that index. */
struct error *metadata_refresh(struct metadata *meta);
/* A file's attrs must all have one size. */
uint32_t metadata_attr_size(const struct metadata *meta);
/* Appends a record for each event from `first` on, which names it to a reader of the records. */
void metadata_append_names(const struct metadata *meta, size_t first, struct buffer *out);
void metadata_release(struct metadata *meta);
