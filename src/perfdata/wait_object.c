#include "perfdata/wait_object.h"

#include "perfdata/varint.h"

#define FLAG_OUTGOING 1

bool wait_call_parse(const struct wait_payload *wait, struct wait_call *out)
{
	struct cursor fields;

	if (!section_find(wait->sections, SECTION_CALL, &fields))
		return false;
	out->reason = (unsigned)cursor_varint(&fields);
	out->marks = (unsigned)cursor_varint(&fields);
	out->timeout_ns = cursor_varint(&fields);
	return !fields.overrun;
}

bool wait_object_parse(const struct wait_payload *wait, struct wait_object *out)
{
	struct cursor fields;

	if (!section_find(wait->sections, SECTION_OBJECT, &fields))
		return false;

	uint64_t kind = cursor_varint(&fields);
	out->kind = kind < OBJECT_KIND_COUNT ? (enum object_kind)kind : OBJECT_NONE;
	out->outgoing = cursor_varint(&fields) & FLAG_OUTGOING;
	out->pid = (uint32_t)cursor_varint(&fields);
	out->name = cursor_string(&fields);
	return !fields.overrun && out->kind != OBJECT_NONE;
}

static void append(struct buffer *sections, enum section_kind kind, const struct buffer *fields)
{
	section_append(sections, kind, fields->data, fields->size);
	sections->failed |= fields->failed;
}

void wait_call_build(struct buffer *sections, const struct wait_call *call)
{
	AUTO_BUFFER struct buffer fields = { 0 };

	buffer_varint(&fields, call->reason);
	buffer_varint(&fields, call->marks);
	buffer_varint(&fields, call->timeout_ns);
	append(sections, SECTION_CALL, &fields);
}

void wait_object_build(struct buffer *sections, const struct wait_object *object)
{
	AUTO_BUFFER struct buffer fields = { 0 };

	buffer_varint(&fields, object->kind);
	buffer_varint(&fields, object->outgoing ? FLAG_OUTGOING : 0);
	buffer_varint(&fields, object->pid);
	buffer_put(&fields, object->name, strlen(object->name) + 1);
	append(sections, SECTION_OBJECT, &fields);
}
