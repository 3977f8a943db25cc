/* All that the program says on standard error. Names in a message are made printable here. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/log.h"

extern const struct log console_log;

/* The last level shown: LOG_WARNING for -q, LOG_DETAIL for -v. */
void console_set_level(enum log_level level);

/* Prints and frees the error, and gives back status. */
int console_fail(struct error *err, int status);

/* The same for any subcommand but `record`; 0 where there is no error. */
int console_status(struct error *err);

/* A progress bar, on a terminal and for long work only. context is its label. */
void console_progress(void *context, uint64_t done, uint64_t total);
void console_progress_end(void);
