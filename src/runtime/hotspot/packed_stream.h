/* HotSpot's packed numbers, in which it keeps lines and scopes. */
#pragma once

#include "runtime/hotspot/vm.h"

struct packed_stream {
	struct vm *vm;
	uint64_t at;
	bool failed; /* later reads give zero */
};

static inline uint8_t packed_byte(struct packed_stream *stream)
{
	uint8_t byte = 0;

	stream->failed =
		stream->failed || !target_read(&stream->vm->memory, stream->at++, &byte, 1);
	return byte;
}

/* Up to five digits of six bits, where one below 192 is the last. From 20 on, no byte is zero. */
static inline uint32_t packed_unsigned(struct packed_stream *stream)
{
	uint32_t excluded = stream->vm->layout.version >= 20, sum = 0;

	for (unsigned shift = 0; shift < 5 * 6; shift += 6) {
		uint8_t byte = packed_byte(stream);

		sum += (byte - excluded) << shift;
		stream->failed |= byte < excluded;
		if (byte < 192)
			break;
	}
	return sum;
}

/* In two's complement, so that it can be added with no overflow. */
static inline uint32_t packed_signed(struct packed_stream *stream)
{
	uint32_t value = packed_unsigned(stream);

	return value & 1 ? ~(value >> 1) : value >> 1;
}
