#include "perfdata/script.h"

#include "perfdata/varint.h"

void script_function_append(struct buffer *fields, const struct script_function *function)
{
	buffer_varint(fields, function->id);
	buffer_u8(fields, (uint8_t)function->language);
	buffer_put_string(fields, function->name);
	buffer_put_string(fields, function->file);
}

/* An id of 0 is the record's padding. */
bool script_function_next(struct cursor *fields, struct script_function *out)
{
	out->id = cursor_varint(fields);
	out->language = cursor_u8(fields);
	out->name = cursor_string(fields);
	out->file = cursor_string(fields);
	return out->id && !fields->overrun;
}

void stored_frame_append(struct buffer *section, const struct stored_frame *frame)
{
	buffer_varint(section, frame->function_id);
	buffer_varint(section, frame->line);
	buffer_varint(section, (uint64_t)frame->native_index << 1 | frame->stands_in);
}

bool stored_frame_next(struct cursor *section, struct stored_frame *out)
{
	out->function_id = cursor_varint(section);
	out->line = (uint32_t)cursor_varint(section);

	uint64_t place = cursor_varint(section);
	out->native_index = (uint32_t)(place >> 1);
	out->stands_in = place & 1;
	return !section->overrun;
}
