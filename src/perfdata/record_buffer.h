/* Records kept in a buffer, to be given to a chain later. Their events must outlive them. */
#pragma once

#include "perfdata/tool.h"

struct error *record_buffer_append(struct buffer *store, const struct record *rec);
/* Gives the record at *at, and moves *at on. False at the end. */
bool record_buffer_next(const struct buffer *store, size_t *at, struct record *out);
struct error *record_buffer_replay(const struct buffer *store, struct tool *chain);
