#include "perfdata/names.h"

#include "perfdata/varint.h"

static void append_file(struct buffer *b, const struct names_entry *entry)
{
	buffer_varint(b, entry->file.kind);
	buffer_put_string(b, entry->file.path);
	buffer_varint(b, entry->file.inode.major);
	buffer_varint(b, entry->file.inode.minor);
	buffer_varint(b, entry->file.inode.number);
	buffer_varint(b, entry->file.inode.generation);
	buffer_varint(b, entry->file.id.size);
	buffer_put(b, entry->file.id.bytes, entry->file.id.size);
	buffer_varint(b, entry->file.detail);
	buffer_varint(b, entry->file.is_static);
}

static void take_file(struct cursor *c, struct names_entry *out)
{
	out->file.kind = (enum names_file_kind)cursor_varint(c);
	out->file.path = cursor_string(c);
	out->file.inode.major = (uint32_t)cursor_varint(c);
	out->file.inode.minor = (uint32_t)cursor_varint(c);
	out->file.inode.number = cursor_varint(c);
	out->file.inode.generation = cursor_varint(c);

	uint64_t id_size = cursor_varint(c);
	const void *id = cursor_take(c, id_size);
	out->file.id = build_id_from(id, id ? id_size : 0);
	out->file.detail = (unsigned)cursor_varint(c);
	out->file.is_static = cursor_varint(c) & 1;
}

static void append_place(struct buffer *b, const struct names_entry *entry)
{
	buffer_varint(b, entry->place.offset);
	buffer_varint(b, entry->place.count);
	for (size_t i = 0; i < entry->place.count; i++) {
		const struct names_frame *frame = &entry->place.frames[i];

		buffer_varint(b, frame->function);
		buffer_varint(b, frame->source);
		buffer_varint(b, frame->line);
		buffer_varint(b, frame->language << 1 | frame->standard);
	}
}

static void take_place(struct cursor *c, struct names_entry *out)
{
	out->place.offset = cursor_varint(c);
	out->place.count = cursor_varint(c);
	c->overrun |= out->place.count > NAMES_MAX_FRAMES;
	for (size_t i = 0; i < out->place.count && !c->overrun; i++) {
		struct names_frame *frame = &out->place.frames[i];

		frame->function = cursor_varint(c);
		frame->source = cursor_varint(c);
		frame->line = (uint32_t)cursor_varint(c);

		uint64_t origin = cursor_varint(c);
		frame->language = (unsigned)(origin >> 1);
		frame->standard = origin & 1;
	}
}

void names_entry_append(struct buffer *fields, const struct names_entry *entry)
{
	buffer_u8(fields, (uint8_t)entry->kind);
	buffer_varint(fields, entry->number);
	if (entry->kind == NAMES_TEXT)
		buffer_put_string(fields, entry->text);
	else if (entry->kind == NAMES_FILE)
		append_file(fields, entry);
	else
		append_place(fields, entry);
}

bool names_entry_next(struct cursor *fields, struct names_entry *out)
{
	out->kind = cursor_u8(fields);
	out->number = cursor_varint(fields);
	if (out->kind == NAMES_TEXT)
		out->text = cursor_string(fields);
	else if (out->kind == NAMES_FILE)
		take_file(fields, out);
	else if (out->kind == NAMES_PLACE)
		take_place(fields, out);
	else
		return false;
	return !fields->overrun;
}
