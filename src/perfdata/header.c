#include "perfdata/header.h"

#include <inttypes.h>

#include "base/units.h"
#include "perfdata/limits.h"

#define OLD_MAGIC "PERFFILE"
#define OLD_FILE_HEADER_SIZE 72 /* without the feature bits */
#define EVENT_TYPE_SIZE 72

static const struct {
	const char *start, *what;
} lookalikes[] = {
	{ "\x1f\x8b", "it is compressed; unpack it with gunzip" },
	{ "\x28\xb5\x2f\xfd", "it is compressed; unpack it with unzstd" },
	{ "\3757zXZ", "it is compressed; unpack it with unxz" },
	{ "\177ELF", "it is a program or a library" },
};

static struct error *not_perf_data(const uint8_t *bytes, size_t size)
{
	const char *what = "it does not start with PERFILE2";

	for (size_t i = 0; i < COUNT_OF(lookalikes); i++) {
		size_t length = strlen(lookalikes[i].start);

		if (size >= length && memcmp(bytes, lookalikes[i].start, length) == 0)
			what = lookalikes[i].what;
	}
	return error_new("at byte 0: not a perf.data recording: %s", size ? what : "it is empty");
}

static struct error *read_magic(struct source *source, struct header *out, uint64_t *header_size)
{
	TRY(source_fill(source, PIPE_HEADER_SIZE));

	const uint8_t *bytes = source_bytes(source);
	size_t size = source_available(source);
	struct cursor c = cursor_over(bytes, size, false);
	uint64_t magic = cursor_u64(&c);
	bool old = !c.overrun && memcmp(bytes, OLD_MAGIC, sizeof(magic)) == 0;
	bool cut_magic = c.overrun && size && memcmp(bytes, "PERFILE2", size) == 0;

	if (!old && !cut_magic && magic != PERF_MAGIC && magic != bswap_64(PERF_MAGIC))
		return not_perf_data(bytes, size);
	*header_size = cursor_u64(&c);
	if (c.overrun)
		return error_new("cut short at byte %zu, in the header", size);
	out->swap = old ? *header_size > UINT32_MAX : magic != PERF_MAGIC;
	if (out->swap)
		*header_size = bswap_64(*header_size);
	return NULL;
}

static struct section take_section(struct cursor *c)
{
	uint64_t offset = cursor_u64(c);

	return (struct section){ offset, cursor_u64(c) };
}

static void take_feature_bits(struct cursor c, unsigned word_bits, bool *has_feature)
{
	for (unsigned first = 0; first < FEATURE_COUNT; first += word_bits) {
		uint64_t word = word_bits == 64 ? cursor_u64(&c) : cursor_u32(&c);

		for (unsigned bit = 0; bit < word_bits; bit++)
			has_feature[first + bit] = word >> bit & 1;
	}
}

/* The bits come in words of the producer's size, which shows only in the host name's bit. */
static void take_features(struct cursor c, bool *has_feature)
{
	take_feature_bits(c, 32, has_feature);
	if (!has_feature[FEATURE_HOSTNAME])
		take_feature_bits(c, 64, has_feature);
}

static struct error *read_file_header(struct source *source, uint64_t size, struct header *out)
{
	TRY(source_fill(source, MIN(size, FILE_HEADER_SIZE)));

	struct cursor c = cursor_over(source_bytes(source), source_available(source), out->swap);
	if (c.size < MIN(size, FILE_HEADER_SIZE))
		return error_new("cut short at byte %zu, in the header", c.size);
	cursor_take(&c, PIPE_HEADER_SIZE);
	out->attr_size = cursor_u64(&c);
	out->attrs = take_section(&c);
	out->data = take_section(&c);
	out->event_types = take_section(&c);
	if (size >= FILE_HEADER_SIZE)
		take_features(c, out->has_feature);

	if (out->attr_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE ||
	    out->attr_size > EVENT_MAX_ATTR_SIZE + SECTION_SIZE)
		return error_new("at byte 16: an event cannot take %" PRIu64 " bytes",
				 out->attr_size);
	if (out->attrs.size / out->attr_size > LIMIT_EVENTS)
		return error_new("at byte 32: there are more events than the limit of %d",
				 LIMIT_EVENTS);
	if (!out->attrs.size)
		return error_new("at byte 32: the recording has no events");
	if (out->attrs.size % out->attr_size)
		return error_new("at byte 32: the events' size is no multiple of one event's");
	if (out->data.offset < size || out->data.offset > INT64_MAX / 2 ||
	    out->data.size > INT64_MAX / 2)
		return error_new("at byte 40: the header puts the records in an impossible place");
	return source_make_seekable(source);
}

struct error *header_read(struct source *source, struct header *out)
{
	uint64_t size = 0;

	*out = (struct header){ 0 };
	TRY(read_magic(source, out, &size));
	out->pipe_mode = size == PIPE_HEADER_SIZE;
	if (out->pipe_mode) {
		source_take(source, PIPE_HEADER_SIZE);
		return NULL;
	}
	if (size != OLD_FILE_HEADER_SIZE && (size < FILE_HEADER_SIZE || size > UINT16_MAX))
		return error_new("at byte 8: a header cannot have %" PRIu64 " bytes", size);
	return read_file_header(source, size, out);
}

static struct error *read_event(const struct header *header, const struct source *source,
				uint64_t offset, struct event_set *events)
{
	AUTO_BUFFER struct buffer entry = { 0 };
	AUTO_BUFFER struct buffer ids = { 0 };
	size_t attr_size = header->attr_size - SECTION_SIZE;

	TRY(source_read(source, (struct section){ offset, header->attr_size }, &entry));

	struct cursor rest = cursor_over(entry.data + attr_size, SECTION_SIZE, header->swap);
	struct section id_section = take_section(&rest);
	if (id_section.size / sizeof(uint64_t) > LIMIT_EVENT_IDS)
		return error_new("an event has more ids than the limit of %d", LIMIT_EVENT_IDS);
	TRY(source_read(source, id_section, &ids));
	return event_set_add(events, cursor_over(entry.data, attr_size, header->swap),
			     cursor_over(ids.data, ids.size, header->swap));
}

/* Before perf 3.12. perf itself no longer looks here, so damage does no harm. */
static struct error *read_event_types(const struct header *header, const struct source *source,
				      struct event_set *events)
{
	AUTO_BUFFER struct buffer types = { 0 };

	if (!source_holds(source, header->event_types) ||
	    header->event_types.size > events->layouts.count * EVENT_TYPE_SIZE)
		return NULL;
	TRY(source_read(source, header->event_types, &types));
	for (size_t at = 0; at + EVENT_TYPE_SIZE <= types.size; at += EVENT_TYPE_SIZE)
		TRY(event_set_name_by_type(
			events, cursor_over(types.data + at, EVENT_TYPE_SIZE, header->swap)));
	return NULL;
}

struct error *header_read_events(const struct header *header, const struct source *source,
				 struct event_set *events)
{
	for (uint64_t at = 0; at < header->attrs.size; at += header->attr_size) {
		struct error *err = read_event(header, source, header->attrs.offset + at, events);

		if (err)
			return error_wrap(err, "the event at byte %" PRIu64,
					  header->attrs.offset + at);
	}
	return read_event_types(header, source, events);
}

static struct error *find_feature(const struct source *source, uint64_t entry_offset, bool swap,
				  struct section *out, uint64_t *total)
{
	AUTO_BUFFER struct buffer entry = { 0 };

	TRY(source_read(source, (struct section){ entry_offset, SECTION_SIZE }, &entry));

	struct cursor c = cursor_over(entry.data, entry.size, swap);
	*out = take_section(&c);
	if (out->size && !source_holds(source, *out))
		return error_new("cut short at byte %" PRIu64 ", or damaged at byte %" PRIu64
				 ": a feature section lies past the end",
				 source->size, entry_offset);
	*total += out->size;
	if (*total > LIMIT_FEATURE_BYTES)
		return error_new("at byte %" PRIu64 ": the feature sections pass the limit of %s",
				 entry_offset, size_text(LIMIT_FEATURE_BYTES).text);
	return NULL;
}

struct error *header_find_features(struct header *header, const struct source *source)
{
	uint64_t entry_offset = header->data.offset + header->data.size, total = 0;
	struct error *err = NULL;

	for (size_t number = 0; number < FEATURE_COUNT; number++) {
		if (!header->has_feature[number])
			continue;
		if (!err)
			err = find_feature(source, entry_offset, header->swap,
					   &header->features[number], &total);
		header->has_feature[number] = !err;
		entry_offset += SECTION_SIZE;
	}
	return err;
}
