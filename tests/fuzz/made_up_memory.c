#include "made_up_memory.h"

#include "base/cursor.h"

#define PAGE 4096

const uint64_t *made_up_memory(const uint8_t *data, size_t size, const char *const *texts)
{
	/* Between pages of zeros, so that a walk that strays finds the same each time. */
	static _Alignas(PAGE) uint64_t room[3 * MADE_UP_WORDS];
	uint64_t *words = room + MADE_UP_WORDS;
	struct cursor bytes = cursor_over(data, size, false);
	size_t text_count = 0;

	while (texts[text_count])
		text_count++;
	for (size_t i = 0; i < MADE_UP_WORDS; i++) {
		uint64_t choice = cursor_u16(&bytes), value = choice / 8;

		if (choice % 8 < 2)
			words[i] = value;
		else if (choice % 8 == 2)
			words[i] = value % 8 * 0x0101010101010101;
		else if (choice % 8 == 3 && text_count)
			words[i] = (uintptr_t)texts[value % text_count];
		else
			words[i] = (uintptr_t)&words[value % MADE_UP_WORDS];
	}
	return words;
}
