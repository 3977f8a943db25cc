/* The recorder's closing summary. */
#pragma once

#include "perfdata/tool.h"

/* Reads the finished recording as `report` does, and appends why's first line and the top waits. */
struct error *summary_of_recording(const char *path, const char *cache_dir /* may be NULL */,
				   struct buffer *text);

/*
 * For a recording that cannot be read again, such as a pipe: passes every record on, and at the
 * finish appends the time recorded and the time lost to `text`, which it borrows.
 */
struct error *summary_totals_push(struct tool **chain, struct buffer *text);
