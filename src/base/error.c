#include "base/error.h"

#include <stdarg.h>
#include <string.h>

static struct error no_memory = { ENOMEM, "out of memory" };

struct error *error_no_memory(void)
{
	return &no_memory;
}

/* The message is "BEFORE; FORMATTED: AFTER", in one allocation with the error. */
__attribute__((format(printf, 4, 0))) static struct error *
compose(int os_code, const char *before, const char *after, const char *format, va_list args)
{
	AUTO_FREE char *text = NULL;

	if (vasprintf(&text, format, args) < 0) {
		text = NULL;
		return &no_memory;
	}

	size_t size = strlen(before) + strlen(text) + strlen(after) + sizeof("; : ");
	struct error *err = malloc(sizeof(*err) + size);
	if (!err)
		return &no_memory;

	char *message = (char *)(err + 1);
	snprintf(message, size, "%s%s%s%s%s", before, *before ? "; " : "", text, *after ? ": " : "",
		 after);
	*err = (struct error){ os_code, message };
	return err;
}

#define COMPOSE(os_code, before, after, format)                                         \
	({                                                                              \
		va_list args;                                                           \
		va_start(args, format);                                                 \
		struct error *composed = compose(os_code, before, after, format, args); \
		va_end(args);                                                           \
		composed;                                                               \
	})

struct error *error_new(const char *format, ...)
{
	return COMPOSE(0, "", "", format);
}

struct error *error_os(int os_code, const char *format, ...)
{
	char scratch[128];

	return COMPOSE(os_code, "", strerror_r(os_code, scratch, sizeof(scratch)), format);
}

/* A cause without its context says more than "out of memory" would. */
static struct error *replace(struct error *cause, struct error *fuller)
{
	if (fuller == &no_memory)
		return cause;
	error_free(cause);
	return fuller;
}

struct error *error_wrap(struct error *cause, const char *format, ...)
{
	return replace(cause, COMPOSE(cause->os_code, "", cause->message, format));
}

struct error *error_advise(struct error *cause, const char *format, ...)
{
	return replace(cause, COMPOSE(cause->os_code, cause->message, "", format));
}

struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_free(second);
	return first;
}

void error_free(struct error *err)
{
	if (err != &no_memory)
		free(err);
}
