#include "profile/stable_name.h"

#include <ctype.h>

#include "base/text.h"

#define RUST_HASH_DIGITS 16
#define UUID_LENGTH 36
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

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

	for (; (at = strpbrk(at, ".: $")); at++)
		if (is_compiler_suffix(at) || is_rust_hash(at) || starts_with(at, " [clone .") ||
		    starts_with(at, "$$Lambda"))
			return (size_t)(at - name);
	return strlen(name);
}

/* "JS:*save /app/db.js:3:9", "py::save:/app/db.py" and "Db::Save()[OptimizedTier1]" of perf maps.
 */
static void append_jit_function(struct buffer *out, const char *name)
{
	const char *tier = name + strspn(name, LETTERS), *end;

	if (tier[0] == ':' && tier[1] && strchr("*~^+", tier[1])) {
		buffer_put(out, tier + 2, strcspn(tier + 2, " "));
		return;
	}
	end = strstr(name, ":/") ?: strstr(name, ")[");
	buffer_put(out, name, end ? (size_t)(end - name) + (*end == ')') : strlen(name));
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
	} else if (frame->jit) {
		append_jit_function(out, name);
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

/* What mkstemp and its like make: "ccX7fk2a.s", "tmp.Zk31xQ", "tmpa8_k2v0e"; and UUIDs. */
static bool is_temporary(const char *word, size_t length)
{
	size_t stem = MIN(strcspn(word, "."), length);

	return strspn(word, "0123456789abcdef-") >= UUID_LENGTH ||
	       (starts_with(word, "tmp") && length >= 9) || (starts_with(word, "cc") && stem == 8);
}

void stable_label(struct buffer *out, const char *label)
{
	while (*label) {
		const char *end = label + strcspn(label, " ");
		const char *slash = memrchr(label, '/', (size_t)(end - label));
		const char *word = slash ? slash + 1 : label;
		size_t length = (size_t)(end - word);

		if (is_temporary(word, length) || (length && strspn(word, "0123456789.") == length))
			buffer_u8(out, '#');
		else
			buffer_put(out, word, length);
		buffer_put(out, end, !!*end);
		label = end + !!*end;
	}
}
