/* Notes: event updates of a kind that perf does not know, and so passes over. */
#include "perfdata/offcpu.h"
#include "perfdata/varint.h"

#define NOTE_UPDATE_KIND UINT64_C(0x6f6666637075) /* "offcpu"; perf counts from 0 */

static void take_fields(struct cursor *c, struct note *out)
{
	switch (out->kind) {
	case NOTE_BEGIN:
		out->begin.command_pid = (uint32_t)cursor_varint(c);
		out->begin.states = (unsigned)cursor_varint(c);
		out->begin.threshold_ns = cursor_varint(c);
		out->begin.rungs = cursor_string(c);
		break;
	case NOTE_END:
		break;
	case NOTE_LOSS:
		out->loss.samples = cursor_varint(c);
		out->loss.ns = cursor_varint(c);
		out->loss.stack_dumps = cursor_varint(c);
		out->loss.sideband_records = cursor_varint(c);
		out->loss.threads = cursor_varint(c);
		break;
	case NOTE_THREAD:
		out->thread.pid = (uint32_t)cursor_varint(c);
		out->thread.tid = (uint32_t)cursor_varint(c);
		out->thread.waits = cursor_varint(c);
		out->thread.off_cpu_ns = cursor_varint(c);
		out->thread.runqueue_ns = cursor_varint(c);
		out->thread.cpu_ns = cursor_varint(c);
		break;
	case NOTE_JIT_MAP:
		out->jit_map.pid = (uint32_t)cursor_varint(c);
		out->jit_map.lines.size = cursor_varint(c);
		out->jit_map.lines.data = cursor_take(c, out->jit_map.lines.size);
		break;
	default:
		out->fields.size = cursor_left(c);
		out->fields.data = cursor_take(c, out->fields.size);
	}
}

bool note_parse(const struct record *rec, struct note *out)
{
	if (rec->type != RECORD_EVENT_UPDATE)
		return false;

	struct cursor body = record_body(rec);
	if (cursor_u64(&body) != NOTE_UPDATE_KIND)
		return false;
	cursor_u64(&body); /* the event's id */

	*out = (struct note){ .kind = cursor_u8(&body) };
	out->time = cursor_varint(&body);
	take_fields(&body, out);
	return !body.overrun;
}

bool note_open(const struct note *note, enum note_kind kind, struct cursor *out)
{
	if (note->kind == kind)
		*out = cursor_over(note->fields.data, note->fields.size, false);
	return note->kind == kind;
}

static void append_fields(struct buffer *b, const struct note *note)
{
	switch (note->kind) {
	case NOTE_BEGIN:
		buffer_varint(b, note->begin.command_pid);
		buffer_varint(b, note->begin.states);
		buffer_varint(b, note->begin.threshold_ns);
		buffer_put_string(b, note->begin.rungs ?: "");
		break;
	case NOTE_END:
		break;
	case NOTE_LOSS:
		buffer_varint(b, note->loss.samples);
		buffer_varint(b, note->loss.ns);
		buffer_varint(b, note->loss.stack_dumps);
		buffer_varint(b, note->loss.sideband_records);
		buffer_varint(b, note->loss.threads);
		break;
	case NOTE_THREAD:
		buffer_varint(b, note->thread.pid);
		buffer_varint(b, note->thread.tid);
		buffer_varint(b, note->thread.waits);
		buffer_varint(b, note->thread.off_cpu_ns);
		buffer_varint(b, note->thread.runqueue_ns);
		buffer_varint(b, note->thread.cpu_ns);
		break;
	case NOTE_JIT_MAP:
		buffer_varint(b, note->jit_map.pid);
		buffer_varint(b, note->jit_map.lines.size);
		buffer_put(b, note->jit_map.lines.data, note->jit_map.lines.size);
		break;
	default:
		buffer_put(b, note->fields.data, note->fields.size);
	}
}

struct error *note_build(struct buffer *scratch, const struct event *event, const struct note *note,
			 struct record *out)
{
	record_begin(scratch, event->swap, RECORD_EVENT_UPDATE, 0);
	buffer_u64(scratch, NOTE_UPDATE_KIND);
	buffer_u64(scratch, event->id_count ? event->ids[0] : 0);
	buffer_u8(scratch, (uint8_t)note->kind);
	buffer_varint(scratch, note->time);
	append_fields(scratch, note);
	return record_end(scratch, event, note->time, out);
}

struct error *pass_note(struct tool *chain, const struct event *event, const struct note *note)
{
	AUTO_BUFFER struct buffer scratch = { 0 };
	struct record rec;

	TRY(note_build(&scratch, event, note, &rec));
	return chain->record(chain, &rec);
}

struct error *pass_note_fields(struct tool *chain, const struct event *event, enum note_kind kind,
			       uint64_t time, struct buffer *fields)
{
	struct note note = { .kind = kind, .time = time, .fields = { fields->data, fields->size } };

	TRY(buffer_check(fields));
	buffer_clear(fields);
	return pass_note(chain, event, &note);
}
