#include "perfdata/build_id.h"

/* Without it the id has 20 bytes, whatever the byte after them says. */
#define MISC_BUILD_ID_SIZE (1U << 15)
#define ID_FIELD_SIZE 24

static const char hex_digits[] = "0123456789abcdef";

struct build_id build_id_from(const void *bytes, size_t size)
{
	struct build_id id = { 0 };

	if (bytes) {
		id.size = (uint8_t)MIN(size, BUILD_ID_MAX_SIZE);
		memcpy(id.bytes, bytes, id.size);
	}
	return id;
}

struct build_id_text build_id_text(const struct build_id *id)
{
	struct build_id_text out = { 0 };

	for (size_t i = 0; i < id->size; i++) {
		out.text[2 * i] = hex_digits[id->bytes[i] >> 4];
		out.text[2 * i + 1] = hex_digits[id->bytes[i] & 15];
	}
	return out;
}

static int hex_value(char digit)
{
	return digit <= '9' ? digit - '0' : (digit | ('a' - 'A')) - 'a' + 10;
}

struct error *build_id_parse(const char *text, struct build_id *out)
{
	size_t length = strspn(text, "0123456789abcdefABCDEF");

	if (!length || text[length])
		return error_new("'%.80s' is not a build id: it must be hex digits", text);
	if (length % 2 || length / 2 > BUILD_ID_MAX_SIZE)
		return error_new(
			"'%.80s' is not a build id: it has %zu digits, not an even number up to %d",
			text, length, 2 * BUILD_ID_MAX_SIZE);

	*out = (struct build_id){ .size = (uint8_t)(length / 2) };
	for (size_t i = 0; i < out->size; i++)
		out->bytes[i] = (uint8_t)(hex_value(text[2 * i]) << 4 | hex_value(text[2 * i + 1]));
	return NULL;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	bool may_be_padded = MAX(a->size, b->size) == BUILD_ID_MAX_SIZE && a->size && b->size;

	return (a->size == b->size || may_be_padded) &&
	       memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

struct error *build_id_entry_parse(const struct record *rec, struct build_id_entry *out)
{
	struct cursor body = record_body(rec);

	out->cpumode = record_cpumode(rec);
	out->machine_pid = (int32_t)cursor_u32(&body);

	const uint8_t *id = cursor_take(&body, ID_FIELD_SIZE);
	out->path = cursor_string(&body);
	if (body.overrun)
		return error_new("a build-id record is too short");
	out->id = build_id_from(id, rec->misc & MISC_BUILD_ID_SIZE ? id[BUILD_ID_MAX_SIZE]
								   : BUILD_ID_MAX_SIZE);
	return NULL;
}

struct error *build_id_entry_build(struct buffer *scratch, bool swap,
				   const struct build_id_entry *entry, struct record *out)
{
	size_t length = strlen(entry->path);

	record_begin(scratch, swap, RECORD_BUILD_ID,
		     (uint16_t)(entry->cpumode | MISC_BUILD_ID_SIZE));
	buffer_u32(scratch, (uint32_t)entry->machine_pid);
	buffer_put(scratch, entry->id.bytes, BUILD_ID_MAX_SIZE);
	buffer_u8(scratch, entry->id.size);
	buffer_zeros(scratch, ID_FIELD_SIZE - BUILD_ID_MAX_SIZE - 1);
	buffer_put(scratch, entry->path, length);
	buffer_zeros(scratch, 1);
	return record_end(scratch, NULL, 0, out);
}
