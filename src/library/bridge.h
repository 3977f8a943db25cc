/* Between the public types and our own: errors, warnings and options. */
#pragma once

#include <offcpu.h>

#include "base/error.h"
#include "base/log.h"

static inline struct offcpu_error *error_to_public(struct error *err)
{
	return (struct offcpu_error *)err;
}

static inline struct error *error_from_public(struct offcpu_error *err)
{
	return (struct error *)err;
}

/* A log that hands warnings to the caller. It must not move. */
struct warning_log {
	struct log log;
	offcpu_warning_fn *warn;
	void *context;
};

void warning_log_init(struct warning_log *log, offcpu_warning_fn *warn, void *context);

/*
 * Copies a struct that starts with its size, from a caller who was built against any release.
 * `given` may be NULL. Fields that we do not know must be zero.
 */
struct error *options_copy(void *ours, size_t our_size, const void *given, const char *type);
