#include "perfdata/event.h"

/* The widths of an attr's fields in order; later ones all have 8 bytes. */
static const uint8_t field_widths[] = { 4, 4, 8, 8, 8, 8, 8, 4, 4, 8, 8,
					8, 8, 4, 4, 8, 4, 2, 2, 4, 4 };

static void reverse_bytes(uint8_t *bytes, size_t count)
{
	for (size_t i = 0; i < count / 2; i++) {
		uint8_t first = bytes[i];

		bytes[i] = bytes[count - 1 - i];
		bytes[count - 1 - i] = first;
	}
}

static uint8_t reverse_bits(uint8_t byte)
{
	uint8_t reversed = 0;

	for (int bit = 0; bit < 8; bit++)
		reversed = (uint8_t)(reversed << 1 | (byte >> bit & 1));
	return reversed;
}

/* Either way between the byte orders. Bit fields fill each byte from the other end. */
static void swap_attr(struct perf_event_attr *attr)
{
	uint8_t *bytes = (uint8_t *)attr;

	for (size_t at = 0, field = 0; at < sizeof(*attr); field++) {
		size_t width = field < COUNT_OF(field_widths) ? field_widths[field] : 8;

		if (at == ATTR_FLAGS_OFFSET)
			for (size_t i = 0; i < width; i++)
				bytes[at + i] = reverse_bits(bytes[at + i]);
		else
			reverse_bytes(bytes + at, width);
		at += width;
	}
}

static void *duplicate(const void *bytes, size_t size)
{
	void *copy = malloc(size ? size : 1);

	if (copy && size)
		memcpy(copy, bytes, size);
	return copy;
}

struct error *event_new(const struct perf_event_attr *attr, const char *name, const uint64_t *ids,
			size_t id_count, size_t index, struct event **out)
{
	struct event model = {
		.attr = *attr,
		.name = (char *)name,
		.ids = (uint64_t *)ids,
		.id_count = id_count,
		.index = index,
	};

	if (!attr->size)
		model.attr.size = PERF_ATTR_SIZE_VER7;
	return event_clone(&model, out);
}

struct error *event_decode(struct cursor attr, struct cursor ids, size_t index, struct event **out)
{
	size_t size = cursor_left(&attr), known = MIN(size, sizeof(struct perf_event_attr));
	struct event model = { .swap = attr.swap, .index = index };

	if (size < PERF_ATTR_SIZE_VER0 || size > EVENT_MAX_ATTR_SIZE)
		return error_new("an event's attr has %zu bytes, not from %d to %d", size,
				 PERF_ATTR_SIZE_VER0, EVENT_MAX_ATTR_SIZE);
	memcpy(&model.attr, attr.data + attr.at, known);
	if (attr.swap)
		swap_attr(&model.attr);
	model.attr.size = (uint32_t)size;
	model.attr_tail = (uint8_t *)attr.data + attr.at + known;
	model.attr_tail_size = size - known;
	model.id_count = cursor_left(&ids) / sizeof(uint64_t);
	model.ids = (void *)(ids.data + ids.at); /* only copied, as it may be unaligned */

	TRY(event_clone(&model, out));
	for (size_t i = 0; i < model.id_count; i++)
		(*out)->ids[i] = cursor_u64(&ids);
	return NULL;
}

struct error *event_clone(const struct event *event, struct event **out)
{
	AUTO(event_free) struct event *clone = duplicate(event, sizeof(*event));
	if (!clone)
		return error_no_memory();

	clone->name = event->name ? strdup(event->name) : NULL;
	clone->ids = duplicate(event->ids, event->id_count * sizeof(*event->ids));
	clone->attr_tail = duplicate(event->attr_tail, event->attr_tail_size);
	if ((event->name && !clone->name) || !clone->ids || !clone->attr_tail)
		return error_no_memory();
	*out = TAKE(clone);
	return NULL;
}

struct error *event_rename(struct event *event, const char *name)
{
	char *copy = strdup(name);
	if (!copy)
		return error_no_memory();

	free(event->name);
	event->name = copy;
	return NULL;
}

void event_free(struct event *event)
{
	if (!event)
		return;
	free(event->name);
	free(event->ids);
	free(event->attr_tail);
	free(event);
}

struct record event_record(const struct event *event)
{
	static const uint8_t no_bytes[RECORD_HEADER_SIZE];

	return (struct record){
		.type = RECORD_ATTR,
		.swap = event->swap,
		.size = sizeof(no_bytes),
		.data = no_bytes,
		.event = event,
	};
}

uint32_t event_size_in_file(const struct event *event)
{
	const uint8_t *known = (const uint8_t *)&event->attr;
	uint32_t size = event->attr.size;

	if (!event->from_pipe)
		return size;
	for (; size > PERF_ATTR_SIZE_VER5; size--)
		if (size > sizeof(event->attr) ? event->attr_tail[size - 1 - sizeof(event->attr)]
					       : known[size - 1])
			break;
	return MIN(ALIGN_UP(size, (uint32_t)sizeof(uint64_t)), event->attr.size);
}

void event_append_attr(struct buffer *out, const struct event *event, uint32_t size)
{
	struct perf_event_attr attr = event->attr;
	size_t known = MIN(size, sizeof(attr)), tail = MIN(size - known, event->attr_tail_size);

	attr.size = size;
	if (out->swap)
		swap_attr(&attr);
	buffer_put(out, &attr, known);
	buffer_put(out, event->attr_tail, tail);
	buffer_zeros(out, size - known - tail);
}

void event_append_ids(struct buffer *out, const struct event *event)
{
	for (size_t i = 0; i < event->id_count; i++)
		buffer_u64(out, event->ids[i]);
}
