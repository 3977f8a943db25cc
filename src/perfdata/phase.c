#include "perfdata/phase.h"

#include "perfdata/varint.h"

bool phase_parse(const struct record *rec, struct phase *out)
{
	struct note note;
	struct cursor fields;

	if (!note_parse(rec, &note) || !note_open(&note, NOTE_PHASE, &fields))
		return false;
	out->time_ns = cursor_varint(&fields);
	out->name = cursor_string(&fields);
	out->ends = cursor_u8(&fields);
	return !fields.overrun && *out->name;
}

void phase_build(struct buffer *fields, const struct phase *phase)
{
	buffer_varint(fields, phase->time_ns);
	buffer_put_string(fields, phase->name);
	buffer_u8(fields, phase->ends);
}
