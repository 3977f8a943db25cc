/* What to try when an event will not open, unless the caller knows better. */
#pragma once

#include "base/log.h"
#include "record/events/evlist.h"

#define RING_MIN_PAGES 8

/* Raises the limit on open files, drops attr bits or halves a ring. context is a log, or NULL. */
bool default_fallback(void *context, const struct open_failure *failure);

/* To the hard limit. False where it was there already. */
bool raise_open_file_limit(const struct log *log, enum log_level level);
