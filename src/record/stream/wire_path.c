#include "record/stream/wire_path.h"

void wire_path_append(struct buffer *out, struct span names, enum wire_path_end end)
{
	const char *first = (const char *)names.data;
	size_t size_before = out->size;
	bool needs_slash = end != WIRE_PATH_NOWHERE;

	if (end == WIRE_PATH_CUT && names.size)
		buffer_put(out, "...", 3);
	for (size_t left = names.size; left;) {
		const char *before = memrchr(first, 0, left - 1);
		const char *name = before ? before + 1 : first;
		size_t length = (size_t)(first + left - 1 - name);

		left = (size_t)(name - first);
		/* A program's own name for a file may begin so. */
		for (; length > 2 && memcmp(name, "./", 2) == 0; length -= 2)
			name += 2;
		if (length && needs_slash)
			buffer_u8(out, '/');
		buffer_put(out, name, length);
		needs_slash = true;
	}
	if (out->size == size_before && end == WIRE_PATH_ROOT)
		buffer_u8(out, '/');
}
