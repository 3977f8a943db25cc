#include "profile/library_call.h"

#include "base/text.h"

static bool is_in_c_library(const struct profile_frame *frame)
{
	static const char *const prefixes[] = { "libc.",   "libc-", "libpthread", "libresolv",
						"libnss_", "librt", "ld-musl" };
	const char *name = frame->file ? basename(frame->file->path) : "";

	for (size_t i = 0; *name == 'l' && i < COUNT_OF(prefixes); i++)
		if (starts_with(name, prefixes[i]))
			return true;
	return false;
}

const char *stack_library_call(const struct profile_stack *stack)
{
	size_t at = stack->user_depth;

	while (at && is_in_c_library(stack->frames[at - 1]))
		at--;
	/* Without its caller, the outermost frame may be any of the library's own. */
	if (at == stack->user_depth || at <= stack->cut || !stack->frames[at]->named)
		return NULL;

	/* A public function may end by jumping to one of the library's own. */
	const char *name = stack->frames[at]->name;
	return *name == '_' || strchr(name, '.') ? NULL : name;
}
