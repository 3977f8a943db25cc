#include "perfdata/wait_object.h"

#include "perfdata/varint.h"

#define FLAG_OUTGOING 1
#define FLAG_WRITING 2

bool wait_call_parse(const struct wait_payload *wait, struct wait_call *out)
{
	struct cursor fields;

	if (!section_find(wait->sections, SECTION_CALL, &fields))
		return false;
	out->reason = (unsigned)cursor_varint(&fields);
	out->marks = (unsigned)cursor_varint(&fields);
	return !fields.overrun;
}

bool wait_object_parse(const struct wait_payload *wait, struct wait_object *out)
{
	struct cursor fields;

	if (!section_find(wait->sections, SECTION_OBJECT, &fields))
		return false;

	uint64_t kind = cursor_varint(&fields), flags = cursor_varint(&fields);
	out->kind = (enum object_kind)MIN(kind, OBJECT_CGROUP);
	out->outgoing = flags & FLAG_OUTGOING;
	out->writing = flags & FLAG_WRITING;
	out->task = (uint32_t)cursor_varint(&fields);
	out->timer_ns = cursor_varint(&fields);
	out->name = cursor_string(&fields);
	out->holder = cursor_string(&fields);
	return !fields.overrun && out->kind == kind;
}

void wait_call_build(struct buffer *sections, const struct wait_call *call)
{
	AUTO_BUFFER struct buffer fields = { 0 };

	buffer_varint(&fields, call->reason);
	buffer_varint(&fields, call->marks);
	section_append_fields(sections, SECTION_CALL, &fields);
}

void wait_object_build(struct buffer *sections, const struct wait_object *object)
{
	AUTO_BUFFER struct buffer fields = { 0 };

	buffer_varint(&fields, object->kind);
	buffer_varint(&fields, (object->outgoing ? FLAG_OUTGOING : 0) |
				       (object->writing ? FLAG_WRITING : 0));
	buffer_varint(&fields, object->task);
	buffer_varint(&fields, object->timer_ns);
	buffer_put_string(&fields, object->name);
	buffer_put_string(&fields, object->holder);
	section_append_fields(sections, SECTION_OBJECT, &fields);
}
