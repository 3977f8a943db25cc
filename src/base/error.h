/* A failure is a returned object, and NULL is success. Whoever does not pass one on frees it. */
#pragma once

#include "base/cleanup.h"
#include "base/macros.h"

struct error {
	int os_code; /* the errno behind it, or 0 */
	const char *message;
};

#define ERROR_RESULT __attribute__((warn_unused_result, returns_nonnull))

ERROR_RESULT struct error *error_new(const char *format, ...) PRINTF_LIKE(1);
/* "MESSAGE: strerror(os_code)". */
ERROR_RESULT struct error *error_os(int os_code, const char *format, ...) PRINTF_LIKE(2);
ERROR_RESULT struct error *error_no_memory(void);
/* "CONTEXT: cause". Takes cause. */
ERROR_RESULT struct error *error_wrap(struct error *cause, const char *format, ...) PRINTF_LIKE(2);
/* "cause; REMEDY". Takes cause. */
ERROR_RESULT struct error *error_advise(struct error *cause, const char *format, ...)
	PRINTF_LIKE(2);
/* The first of two outcomes that failed, for clean-up that must run either way. Takes both. */
struct error *error_first(struct error *first, struct error *second);
void error_free(struct error *err);

DEFINE_CLEANUP(struct error *, error_free)

/* Returns from the caller if the expression failed. */
#define TRY(expression)                               \
	do {                                          \
		struct error *failed_ = (expression); \
		if (__builtin_expect(!!failed_, 0))   \
			return failed_;               \
	} while (0)
