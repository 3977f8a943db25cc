/* Pipe mode tells its metadata in records. These append them to a stream's bytes. */
#pragma once

#include "base/log.h"
#include "perfdata/metadata.h"

/* The header, and all that is known so far. */
struct error *pipe_mode_begin(struct metadata *meta, const struct log *log, struct buffer *out);
/* For what comes later. */
struct error *pipe_mode_add_last_event(const struct metadata *meta, struct buffer *out);
void pipe_mode_add_feature(const struct metadata *meta, size_t number, const struct log *log,
			   struct buffer *out);
