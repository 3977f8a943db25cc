/* The fields of our notes and sections. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

static inline void buffer_put_string(struct buffer *b, const char *text)
{
	buffer_put(b, text, strlen(text) + 1);
}

/* 7 bits a byte, lowest first, with the top bit set on all bytes but the last. */
static inline void buffer_varint(struct buffer *b, uint64_t value)
{
	for (; value > 0x7f; value >>= 7)
		buffer_u8(b, (uint8_t)(value | 0x80));
	buffer_u8(b, (uint8_t)value);
}

static inline uint64_t cursor_varint(struct cursor *c)
{
	uint64_t value = 0;

	if (cursor_left(c) && c->data[c->at] < 0x80)
		return c->data[c->at++];
	for (int shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(c);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	c->overrun = true;
	return 0;
}
