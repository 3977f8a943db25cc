/*
 * Reads untrusted bytes, checking bounds and byte order. An overrun is remembered and later reads
 * give zero: read a group of fields, then test `overrun` before using any.
 */
#pragma once

#include <byteswap.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *data;
	size_t size, at; /* at <= size */
	bool swap, overrun;
};

static inline struct cursor cursor_over(const void *data, size_t size, bool swap)
{
	return (struct cursor){ .data = data ? data : "", .size = size, .swap = swap };
}

static inline size_t cursor_left(const struct cursor *c)
{
	return c->overrun ? 0 : c->size - c->at;
}

static inline const void *cursor_take(struct cursor *c, uint64_t n)
{
	if (c->overrun || n > c->size - c->at) { /* at + n could wrap */
		c->overrun = true;
		return NULL;
	}
	c->at += n;
	return c->data + (c->at - n);
}

/* Takes count items, where count comes from the input and the product could wrap. */
static inline const void *cursor_take_array(struct cursor *c, uint64_t count, size_t item_size)
{
	uint64_t size;

	return cursor_take(c, __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

static inline void cursor_seek(struct cursor *c, uint64_t offset)
{
	if (offset > c->size)
		c->overrun = true;
	else
		c->at = offset;
}

static inline uint8_t cursor_u8(struct cursor *c)
{
	const uint8_t *byte = cursor_take(c, 1);

	return byte ? *byte : 0;
}

#define DEFINE_CURSOR_READ(bits)                                      \
	static inline uint##bits##_t cursor_u##bits(struct cursor *c) \
	{                                                             \
		uint##bits##_t value = 0;                             \
		const void *bytes = cursor_take(c, sizeof(value));    \
                                                                      \
		if (bytes) /* may be unaligned */                     \
			memcpy(&value, bytes, sizeof(value));         \
		return c->swap ? bswap_##bits(value) : value;         \
	}
DEFINE_CURSOR_READ(16)
DEFINE_CURSOR_READ(32)
DEFINE_CURSOR_READ(64)

/* Takes a string and its terminator. Gives "" and overruns where there is none. */
static inline const char *cursor_string(struct cursor *c)
{
	size_t length = strnlen((const char *)c->data + c->at, cursor_left(c));
	const char *text = cursor_take(c, (uint64_t)length + 1);

	return text ? text : "";
}
