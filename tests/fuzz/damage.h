/*
 * A runtime's memory proves itself by pointers, which no input would hit on. So a target makes a
 * sound one, in our own process, and the input says how to damage it.
 */
#pragma once

#include "base/cursor.h"
#include "fuzz.h"

#define ADDRESS(thing) ((uint64_t)(uintptr_t)(thing))

/* Each five bytes change a word: to a pointer into the memory, a number, or in one of its bytes. */
static inline void damage(void *memory, size_t memory_size, const uint8_t *data, size_t size)
{
	size_t count = memory_size / sizeof(uint64_t);

	for (struct cursor input = cursor_over(data, size, false); cursor_left(&input) >= 5;) {
		uint8_t *word = (uint8_t *)memory + cursor_u16(&input) % count * sizeof(uint64_t);
		unsigned how = cursor_u8(&input) % 16;
		uint64_t value = cursor_u16(&input);

		if (how < sizeof(uint64_t)) {
			word[how] = (uint8_t)value;
			continue;
		}
		if (how >= 11)
			value = ADDRESS(memory) + value % count * sizeof(uint64_t);
		else if (how == 10)
			value = -value;
		memcpy(word, &value, sizeof(value));
	}
}
