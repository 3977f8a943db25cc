#include "runtime/python/codes.h"

#include <offcpu_wire_python.h>

#include "base/units.h"

#define MAX_SIZE (32 * MIB)

static void append_utf8(struct buffer *out, uint32_t character)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (character > 0x7f) + (character > 0x7ff) + (character > 0xffff);

	buffer_u8(out, (uint8_t)(leads[more] | character >> 6 * more));
	while (more--)
		buffer_u8(out, 0x80 | (character >> 6 * more & 0x3f));
}

/* Appends a string and its terminator. */
static void append_text(struct buffer *out, struct cursor text, unsigned width)
{
	while ((width == 1 || width == 2 || width == 4) && cursor_left(&text) >= width) {
		uint32_t character = width == 1	  ? cursor_u8(&text)
				     : width == 2 ? cursor_u16(&text)
						  : cursor_u32(&text);

		/* That is how Python keeps the bytes of a path that is not UTF-8. */
		if (character >= 0xdc80 && character <= 0xdcff)
			buffer_u8(out, (uint8_t)character);
		else
			append_utf8(out, character && character <= 0x10ffff ? character : 0xfffd);
	}
	buffer_u8(out, 0);
}

static struct error *add_code(struct python_codes *codes, const struct wire_python_code *sent,
			      const struct cursor parts[WIRE_PYTHON_PARTS])
{
	struct python_code *code = table_find(&codes->by_key, &sent->key, sizeof(sent->key));
	struct buffer *bytes = &codes->scratch;

	if (code)
		code->epoch = codes->epoch;
	if (code || codes->size > MAX_SIZE)
		return NULL;
	buffer_clear(bytes);
	append_text(bytes, parts[WIRE_PYTHON_NAME], sent->widths[WIRE_PYTHON_NAME]);

	size_t file = bytes->size;
	append_text(bytes, parts[WIRE_PYTHON_FILE], sent->widths[WIRE_PYTHON_FILE]);

	size_t lines = bytes->size;
	buffer_put(bytes, parts[WIRE_PYTHON_LINES].data, parts[WIRE_PYTHON_LINES].size);
	TRY(buffer_check(bytes));

	size_t size = sizeof(*code) + bytes->size;
	code = table_intern(&codes->by_key, &sent->key, sizeof(sent->key), size, NULL);
	if (!code)
		return error_no_memory();
	*code = (struct python_code){ .name = (char *)code->bytes,
				      .file = (char *)code->bytes + file,
				      .lines = { code->bytes + lines, bytes->size - lines },
				      .lines_cut =
					      sent->lines_cut || !sent->widths[WIRE_PYTHON_LINES],
				      .first_line = sent->first_line,
				      .epoch = codes->epoch,
				      .size = size };
	memcpy(code->bytes, bytes->data, bytes->size);
	codes->size += size;
	return NULL;
}

/* What is still in use has been sent again since. */
static void forget_old(struct python_codes *codes, uint64_t epoch)
{
	if (epoch <= codes->epoch)
		return;
	codes->epoch = epoch;
	TABLE_FOR_EACH(struct python_code, code, &codes->by_key) {
		if (code->epoch + 1 < epoch) {
			codes->size -= code->size;
			table_remove(&codes->by_key, code);
		}
	}
}

struct error *python_codes_add(struct python_codes *codes, struct span sent, uint64_t time_ns)
{
	struct cursor c = cursor_over(sent.data, sent.size, false), parts[WIRE_PYTHON_PARTS];
	struct wire_python_code code;

	forget_old(codes, time_ns >> WIRE_PYTHON_EPOCH_SHIFT);
	for (const void *head; (head = cursor_take(&c, sizeof(code)));) {
		memcpy(&code, head, sizeof(code));
		for (int i = 0; i < WIRE_PYTHON_PARTS; i++)
			parts[i] = cursor_over(cursor_take(&c, ALIGN_UP((size_t)code.sizes[i], 8)),
					       code.sizes[i], false);
		if (!c.overrun)
			TRY(add_code(codes, &code, parts));
	}
	return NULL;
}

const struct python_code *python_codes_find(const struct python_codes *codes, uint64_t key)
{
	return table_find(&codes->by_key, &key, sizeof(key));
}

void python_codes_release(struct python_codes *codes)
{
	table_release(&codes->by_key);
	buffer_release(&codes->scratch);
}
