#include "record/sink/history.h"

#include "perfdata/record_buffer.h"
#include "record/stream/live_record.h"

static void forget_jit_map(struct history *history, uint32_t pid)
{
	struct buffer *notes = table_find(&history->jit_maps, &pid, sizeof(pid));

	if (notes) {
		buffer_release(notes);
		table_remove(&history->jit_maps, notes);
	}
}

static struct error *keep_note(struct history *history, const struct note *note,
			       const struct record *rec)
{
	if (note->kind == NOTE_BEGIN)
		return record_buffer_append(&history->begin, rec);
	if (note->kind != NOTE_JIT_MAP)
		return NULL;

	struct buffer *notes = table_intern(&history->jit_maps, &note->jit_map.pid,
					    sizeof(note->jit_map.pid), sizeof(*notes), NULL);
	return notes ? record_buffer_append(notes, rec) : error_no_memory();
}

struct error *history_update(struct history *history, const struct record *rec)
{
	struct note note;

	if (rec->type == PERF_RECORD_SAMPLE)
		return NULL;
	if (!history->machine)
		TRY(machine_new(&history->machine));
	TRY(machine_update(history->machine, rec));

	if (rec->type == RECORD_ATTR && !history->event)
		history->event = rec->event;
	if (rec->type == RECORD_ATTR || rec->type == RECORD_FEATURE)
		return record_buffer_append(&history->preamble, rec);
	if (rec->type == PERF_RECORD_COMM && rec->misc & PERF_RECORD_MISC_COMM_EXEC) {
		struct cursor body = record_body(rec);

		forget_jit_map(history, cursor_u32(&body));
	}
	return note_parse(rec, &note) ? keep_note(history, &note, rec) : NULL;
}

struct error *history_retell(struct history *history, uint64_t time_ns, struct tool *chain)
{
	struct record rec;
	struct note begin;

	if (!record_buffer_next(&history->begin, &(size_t){ 0 }, &rec) || !note_parse(&rec, &begin))
		return NULL;

	/* Just before the first wait can end, so that a reader that sorts keeps these ahead. */
	struct sample_id who = { .id = history->event->ids[0], .time = time_ns - 1 };
	TRY(record_buffer_replay(&history->preamble, chain));
	TRY(machine_describe(history->machine, history->event, &who, chain));
	begin.time = time_ns;
	TRY(pass_note(chain, history->event, &begin));

	TABLE_FOR_EACH(struct buffer, notes, &history->jit_maps) {
		uint32_t pid = *(const uint32_t *)table_key(notes, NULL);

		if (machine_find_process(history->machine, pid))
			TRY(record_buffer_replay(notes, chain));
		else
			forget_jit_map(history, pid);
	}
	return NULL;
}

void history_release(struct history *history)
{
	TABLE_FOR_EACH(struct buffer, notes, &history->jit_maps)
		buffer_release(notes);
	table_release(&history->jit_maps);
	buffer_release(&history->preamble);
	buffer_release(&history->begin);
	machine_free(history->machine);
}

bool history_is_of_the_whole(const struct record *rec)
{
	struct note note;

	return note_parse(rec, &note) && note.kind == NOTE_THREAD;
}
