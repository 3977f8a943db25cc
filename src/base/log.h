/* What is worth saying but is no failure. Only src/cli prints; a NULL log discards. */
#pragma once

#include "base/macros.h"

enum log_level {
	LOG_WARNING, /* the result is worse than asked for */
	LOG_NOTICE,  /* hidden by -q */
	LOG_DETAIL,  /* shown by -v */
};

struct log {
	/* May be called from any thread. The message has no final newline. */
	void (*emit)(void *context, enum log_level level, const char *message);
	void *context;
};

void log_at(const struct log *log, enum log_level level, const char *format, ...) PRINTF_LIKE(3);

#define log_warning(log, ...) log_at(log, LOG_WARNING, __VA_ARGS__)
#define log_notice(log, ...) log_at(log, LOG_NOTICE, __VA_ARGS__)
#define log_detail(log, ...) log_at(log, LOG_DETAIL, __VA_ARGS__)
