#include "base/text.h"

#include <ctype.h>

#include "base/cursor.h"
#include "base/io.h"

#define NO_BREAK_SPACE "\xc2\xa0"

/* The length of the UTF-8 character at text, or 0 where it is not one. */
static size_t decode_utf8(const uint8_t *text, uint32_t *code)
{
	static const uint32_t lowest[] = { 0, 0, 0x80, 0x800, 0x10000 };

	*code = text[0];
	if (text[0] < 0x80)
		return 1;
	if (text[0] < 0xc0 || text[0] >= 0xf8)
		return 0;

	size_t length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
	*code &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (text[i] & 0x3f);
	}

	bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
	return *code < lowest[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

static void encode_utf8(struct buffer *out, uint32_t code)
{
	int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;

	buffer_u8(out, (uint8_t)((more ? 0xff80U >> more : 0) | code >> (6 * more)));
	while (more--)
		buffer_u8(out, 0x80 | ((code >> (6 * more)) & 0x3f));
}

static bool is_printable(uint32_t code)
{
	bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
	bool changes_layout =
		(code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
	bool barred_from_xml = code == 0xfffe || code == 0xffff;

	return !control && !changes_layout && !barred_from_xml;
}

void text_append_printable(struct buffer *out, const char *text)
{
	for (const uint8_t *at = (const uint8_t *)text; *at;) {
		uint32_t code;
		size_t length = decode_utf8(at, &code);

		if (length && is_printable(code)) {
			buffer_put(out, at, length);
			at += length;
		} else {
			buffer_printf(out, "\\x%02x", *at++);
		}
	}
}

static void convert_utf16(const struct buffer *in, bool big_endian, struct buffer *out)
{
	struct cursor units =
		cursor_over(in->data, in->size, big_endian != (__BYTE_ORDER == __BIG_ENDIAN));

	while (cursor_left(&units) >= 2) {
		uint32_t code = cursor_u16(&units);

		if (code >= 0xd800 && code < 0xdc00)
			code = 0x10000 + ((code & 0x3ff) << 10) + (cursor_u16(&units) & 0x3ff);
		encode_utf8(out, code);
	}
}

struct error *text_read_file(const char *path, size_t limit, struct buffer *out)
{
	AUTO_BUFFER struct buffer saved = { 0 };
	AUTO_BUFFER struct buffer converted = { 0 };
	struct buffer *utf8 = &saved;

	TRY(read_file(path, limit, &saved));
	if (saved.size >= 2) {
		const uint8_t *start = saved.data;
		bool big = (start[0] == 0xfe && start[1] == 0xff) || (!start[0] && start[1]);
		bool little = (start[0] == 0xff && start[1] == 0xfe) || (start[0] && !start[1]);

		if (big || little) {
			convert_utf16(&saved, big, &converted);
			utf8 = &converted;
		}
	}

	const char *text = buffer_string(utf8);
	TRY(buffer_check(utf8));
	if (strlen(text) != utf8->size)
		return error_new("%s is not a text file; save it as UTF-8", path);
	for (; *text; text++) {
		if (starts_with(text, "\xef\xbb\xbf")) /* joined files have BOMs midway too */
			text += 2;
		else if (*text != '\r' && (*text != '\x1a' || text[1])) /* DOS ends with ^Z */
			buffer_u8(out, (uint8_t)*text);
		else if (text[1] != '\n')
			buffer_u8(out, '\n');
	}
	buffer_string(out);
	return buffer_check(out);
}

char *text_trim(char *text)
{
	while (isspace((unsigned char)*text) || starts_with(text, NO_BREAK_SPACE))
		text += isspace((unsigned char)*text) ? 1 : 2;

	size_t length = strlen(text);
	while (length) {
		if (isspace((unsigned char)text[length - 1]))
			length--;
		else if (length >= 2 && memcmp(text + length - 2, NO_BREAK_SPACE, 2) == 0)
			length -= 2;
		else
			break;
	}
	text[length] = '\0';
	return text;
}
