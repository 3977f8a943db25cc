#include "library/bridge.h"

#include <string.h>

#define MAX_OPTIONS_SIZE 4096

const char *offcpu_version(void)
{
	return OFFCPU_VERSION;
}

const char *offcpu_error_message(const struct offcpu_error *error)
{
	return error ? ((const struct error *)error)->message : "no error";
}

int offcpu_error_errno(const struct offcpu_error *error)
{
	return error ? ((const struct error *)error)->os_code : 0;
}

struct offcpu_error *offcpu_error_new(const char *message)
{
	return error_to_public(error_new("%s", message ? message : "a tool failed"));
}

void offcpu_error_free(struct offcpu_error *error)
{
	error_free(error_from_public(error));
}

static void emit_warning(void *context, enum log_level level, const char *message)
{
	const struct warning_log *log = context;

	if (level == LOG_WARNING && log->warn)
		log->warn(log->context, message);
}

void warning_log_init(struct warning_log *log, offcpu_warning_fn *warn, void *context)
{
	*log = (struct warning_log){ { emit_warning, log }, warn, context };
}

struct error *options_copy(void *ours, size_t our_size, const void *given, const char *type)
{
	size_t size;

	memset(ours, 0, our_size);
	if (!given)
		return NULL;
	memcpy(&size, given, sizeof(size));
	if (size < sizeof(size) || size > MAX_OPTIONS_SIZE)
		return error_new("struct %s has the size %zu; set its .size to sizeof it", type,
				 size);
	for (size_t i = our_size; i < size; i++)
		if (((const char *)given)[i])
			return error_new("struct %s uses a field that liboffcpu " OFFCPU_VERSION
					 " lacks; upgrade the library",
					 type);
	memcpy(ours, given, MIN(size, our_size));
	return NULL;
}
