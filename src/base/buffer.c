#include "base/buffer.h"

#include <stdarg.h>

void buffer_release(struct buffer *b)
{
	free(b->data);
	*b = (struct buffer){ .swap = b->swap };
}

bool buffer_reserve(struct buffer *b, size_t n)
{
	if (b->failed)
		return false;
	if (n < b->capacity - b->size) /* one byte stays free for a terminator */
		return true;

	size_t capacity = MAX(MAX(b->capacity * 2, b->size + n + 1), 64);
	uint8_t *data = n < SIZE_MAX / 4 ? realloc(b->data, capacity) : NULL;
	if (!data) {
		b->failed = true;
		return false;
	}
	b->data = data;
	b->capacity = capacity;
	return true;
}

void buffer_printf(struct buffer *b, const char *format, ...)
{
	size_t wanted = 0;

	while (buffer_reserve(b, wanted)) {
		size_t room = b->capacity - b->size;
		va_list args;

		va_start(args, format);
		wanted = (size_t)vsnprintf((char *)b->data + b->size, room, format, args);
		va_end(args);
		if (wanted < room) {
			b->size += wanted;
			return;
		}
	}
}

const char *buffer_string(struct buffer *b)
{
	if (!buffer_reserve(b, 0))
		return "";
	b->data[b->size] = '\0';
	return (const char *)b->data;
}
