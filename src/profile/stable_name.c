#include "profile/stable_name.h"

#include <ctype.h>

#include "base/text.h"

#define RUST_HASH_DIGITS 16

static bool is_compiler_suffix(const char *at)
{
	static const char *const suffixes[] = {
		".isra", ".constprop", ".part", ".cold", ".llvm", ".lto_priv", ".__uniq",
	};

	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		size_t length = strlen(suffixes[i]);

		if (!starts_with(at, suffixes[i]))
			continue;
		if (at[length] == '.' && isdigit((unsigned char)at[length + 1]))
			return true;
	}
	return strcmp(at, ".cold") == 0;
}

static bool is_rust_hash(const char *at)
{
	return starts_with(at, "::h") && strspn(at + 3, "0123456789abcdef") == RUST_HASH_DIGITS &&
	       !at[3 + RUST_HASH_DIGITS];
}

size_t stable_function_length(const char *name)
{
	const char *at = name + !!*name;

	for (; (at = strpbrk(at, ".: ")); at++)
		if (is_compiler_suffix(at) || is_rust_hash(at) || starts_with(at, " [clone ."))
			return (size_t)(at - name);
	return strlen(name);
}

void stable_frame_name(struct buffer *out, const struct profile_frame *frame)
{
	const char *name = frame->name;
	const char *offset = frame->named ? NULL : strrchr(name, '+');

	if (offset) {
		const char *version = strstr(name, ".so.");

		buffer_put(out, name,
			   (size_t)((version ? version + strlen(".so") : offset) - name));
		buffer_u8(out, ']');
	} else {
		buffer_put(out, name, stable_function_length(name));
	}
}

void stable_thread_name(struct buffer *out, const char *comm)
{
	bool kernel_style = strchr(comm, '/'); /* kworker/u8:2 */

	for (const char *at = comm; *at;) {
		size_t digits = strspn(at, "0123456789");

		if (digits && at > comm && (kernel_style || strchr("-_:# ", at[-1]))) {
			buffer_u8(out, '#');
			at += digits;
		} else if (at[0] == '\\' && at[1] == 'x' && at[2] && at[3]) { /* an escaped byte */
			buffer_put(out, at, 4);
			at += 4;
		} else {
			buffer_u8(out, (uint8_t)*at++);
		}
	}
}
