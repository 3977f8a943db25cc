#include "runtime/python/lines.h"

#define NO_LINE 0

/* Up to 3.9: pairs of steps, in bytes and in lines, to where the next line begins. */
static int64_t line_in_lnotab(struct cursor *c, int64_t line, int32_t instruction, bool cut)
{
	for (int64_t begin = 0; cursor_left(c) >= 2; line += (int8_t)cursor_u8(c)) {
		begin += cursor_u8(c);
		if (begin > instruction)
			return line;
	}
	return cut ? NO_LINE : line;
}

/* 3.10: pairs of a range's length and the step to its line. */
static int64_t line_in_ranges(struct cursor *c, int64_t line, int32_t instruction)
{
	for (int64_t end = 0; cursor_left(c) >= 2;) {
		end += cursor_u8(c);

		int8_t step = (int8_t)cursor_u8(c);
		line += step == INT8_MIN ? 0 : step;
		if (end > instruction)
			return step == INT8_MIN ? NO_LINE : line;
	}
	return NO_LINE;
}

/* Six bits a byte, lowest first, and the sign in the lowest bit. */
static int64_t take_signed(struct cursor *c)
{
	int64_t value = 0;

	for (int shift = 0; shift <= 30; shift += 6) {
		uint8_t byte = cursor_u8(c);

		value |= (int64_t)(byte & 63) << shift;
		if (!(byte & 64))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11: entries of several forms, of which only the first byte has its top bit set. */
static int64_t line_in_locations(struct cursor *c, int64_t line, int32_t instruction)
{
	enum {
		SAME_LINE = 10, /* and the next two are one and two lines on */
		NO_COLUMNS = 13,
		LONG = 14,
		NO_LOCATION = 15
	};

	for (int64_t end = 0; cursor_left(c);) {
		uint8_t first = cursor_u8(c);
		int form = first >> 3 & 15;

		if (!(first & 0x80))
			continue;
		if (form == NO_COLUMNS || form == LONG)
			line += take_signed(c);
		else if (form > SAME_LINE && form < NO_COLUMNS)
			line += form - SAME_LINE;
		end += 2 * ((first & 7) + 1L);
		if (end > instruction)
			return form == NO_LOCATION || c->overrun ? NO_LINE : line;
	}
	return NO_LINE;
}

uint32_t python_line_at(unsigned minor, const struct python_code *code, int32_t instruction)
{
	struct cursor c = cursor_over(code->lines.data, code->lines.size, false);
	int32_t first_line = code->first_line;
	int64_t line = instruction < 0 ? first_line
		       : minor < 10  ? line_in_lnotab(&c, first_line, instruction, code->lines_cut)
		       : minor == 10 ? line_in_ranges(&c, first_line, instruction)
				     : line_in_locations(&c, first_line, instruction);

	return line > 0 && line <= INT32_MAX ? (uint32_t)line : NO_LINE;
}
