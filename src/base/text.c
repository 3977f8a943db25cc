#include "base/text.h"

#include <ctype.h>
#include <iconv.h>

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

/* A static program has only the converters that are built in, which lack surrogate pairs. */
#ifdef OFFCPU_STATIC
#define UTF16 "UCS-2"
#else
#define UTF16 "UTF-16"
#endif

static struct error *convert(const char *path, const char *encoding, struct buffer *text)
{
	AUTO_BUFFER struct buffer saved = TAKE_LEAVING(*text, (struct buffer){ 0 });
	size_t left = saved.size, room = 2 * saved.size;
	char *from = (char *)saved.data, *to = buffer_extend(text, room);

	TRY(buffer_check(text));

	iconv_t converter = iconv_open("UTF-8", encoding);
	if ((intptr_t)converter != -1) {
		iconv(converter, &from, &left, &to, &room);
		iconv_close(converter);
	}
	text->size -= room;
	return left ? error_new("%s cannot be read as %s at byte %zu; save it as UTF-8", path,
				encoding, saved.size - left)
		    : NULL;
}

struct error *text_read_file(const char *path, size_t limit, struct buffer *out)
{
	AUTO_BUFFER struct buffer saved = { 0 };

	TRY(read_file(path, limit, &saved));
	if (starts_with(buffer_string(&saved), "\xff\xfe"))
		TRY(convert(path, UTF16 "LE", &saved));
	else if (starts_with(buffer_string(&saved), "\xfe\xff"))
		TRY(convert(path, UTF16 "BE", &saved));

	const char *text = buffer_string(&saved);
	TRY(buffer_check(&saved));
	if (strlen(text) != saved.size)
		return error_new(
			"%s is not a text file, or is UTF-16 with no byte-order mark; save it as UTF-8",
			path);
	if (strchr(text, '\x1a'))
		return error_new("%s has a Ctrl-Z, as DOS ends a file; remove it", path);
	for (; *text; text++) {
		if (starts_with(text, "\xef\xbb\xbf")) /* joined files have BOMs midway too */
			text += 2;
		else if (!starts_with(text, "\r\n"))
			buffer_u8(out, *text == '\r' ? '\n' : (uint8_t)*text);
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
