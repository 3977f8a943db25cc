#include "perfdata/phase.h"

#include "perfdata/varint.h"

bool phase_parse(const struct record *rec, struct phase *out)
{
	struct note note;

	if (!note_parse(rec, &note) || note.kind != NOTE_PHASE)
		return false;

	struct cursor fields = cursor_over(note.fields.data, note.fields.size, false);
	out->time_ns = cursor_varint(&fields);
	out->name = cursor_string(&fields);
	out->ends = cursor_u8(&fields);
	return !fields.overrun && *out->name;
}

struct error *phase_build(struct buffer *scratch, const struct event *event, uint64_t time,
			  const struct phase *phase, struct record *out)
{
	AUTO_BUFFER struct buffer fields = { 0 };

	buffer_varint(&fields, phase->time_ns);
	buffer_put(&fields, phase->name, strlen(phase->name) + 1);
	buffer_u8(&fields, phase->ends);
	TRY(buffer_check(&fields));
	return note_build(scratch, event,
			  &(struct note){ .kind = NOTE_PHASE,
					  .time = time,
					  .fields = { fields.data, fields.size } },
			  out);
}
