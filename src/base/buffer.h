/*
 * Growing bytes: the cursor's writing twin. A failed allocation is remembered and later writes do
 * nothing: write a group of fields, then call buffer_check. Zeroed is empty.
 */
#pragma once

#include <byteswap.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"

struct buffer {
	uint8_t *data;
	size_t size, capacity;
	bool swap, failed;
};

void buffer_release(struct buffer *b);
#define AUTO_BUFFER __attribute__((cleanup(buffer_release)))

/* Makes room for n more bytes. */
bool buffer_reserve(struct buffer *b, size_t n);
void buffer_printf(struct buffer *b, const char *format, ...) PRINTF_LIKE(2);
/* The contents with a terminator that `size` does not count, or "" after a failure. */
const char *buffer_string(struct buffer *b);

static inline void buffer_clear(struct buffer *b)
{
	b->size = 0;
	b->failed = false;
}

static inline struct error *buffer_check(const struct buffer *b)
{
	return b->failed ? error_no_memory() : NULL;
}

/* Adds n bytes for the caller to fill, or gives NULL. */
static inline void *buffer_extend(struct buffer *b, size_t n)
{
	if (b->failed || (n >= b->capacity - b->size && !buffer_reserve(b, n)))
		return NULL;
	b->size += n;
	return b->data + (b->size - n);
}

static inline void buffer_put(struct buffer *b, const void *bytes, size_t n)
{
	void *room = buffer_extend(b, n);

	if (room && n)
		memcpy(room, bytes, n);
}

static inline void buffer_zeros(struct buffer *b, size_t n)
{
	void *room = buffer_extend(b, n);

	if (room)
		memset(room, 0, n);
}

static inline void buffer_align(struct buffer *b, size_t to)
{
	buffer_zeros(b, ALIGN_UP(b->size, to) - b->size);
}

static inline void buffer_u8(struct buffer *b, uint8_t value)
{
	buffer_put(b, &value, 1);
}

#define DEFINE_BUFFER_WRITE(bits)                                                 \
	static inline void buffer_u##bits(struct buffer *b, uint##bits##_t value) \
	{                                                                         \
		if (b->swap)                                                      \
			value = bswap_##bits(value);                              \
		buffer_put(b, &value, sizeof(value));                             \
	}
DEFINE_BUFFER_WRITE(16)
DEFINE_BUFFER_WRITE(32)
DEFINE_BUFFER_WRITE(64)
