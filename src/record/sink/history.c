#include "record/sink/history.h"

#include "perfdata/record_buffer.h"

/* Passes a machine's description on, and notes which processes it has. */
struct described {
	struct tool tool;
	struct table pids;
};

static struct error *described_record(struct tool *self, const struct record *rec)
{
	struct described *described = container_of(self, struct described, tool);
	struct cursor body = record_body(rec);
	uint32_t pid = cursor_u32(&body);

	if (rec->type == PERF_RECORD_FORK &&
	    !table_intern(&described->pids, &pid, sizeof(pid), 1, NULL))
		return error_no_memory();
	return tool_pass(self, rec);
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
	if (note_parse(rec, &note) && note.kind == NOTE_BEGIN)
		return record_buffer_append(&history->begin, rec);
	return standing_notes_update(&history->notes, history->machine, rec);
}

struct error *history_replay(struct history *history, uint64_t time_ns, struct tool *chain)
{
	struct record rec;
	struct note begin;

	if (!record_buffer_next(&history->begin, &(size_t){ 0 }, &rec) || !note_parse(&rec, &begin))
		return NULL;

	/* Just before the first wait can end, so that a reader that sorts keeps these ahead. */
	struct sample_id who = { .id = history->event->ids[0], .time = time_ns - 1 };
	struct described described = { .tool = { .record = described_record, .delegate = chain } };
	TRY(record_buffer_replay(&history->preamble, chain));

	struct error *err =
		machine_describe(history->machine, history->event, &who, &described.tool);
	AUTO_TABLE struct table pids = described.pids;
	TRY(err);
	begin.time = time_ns;
	TRY(pass_note(chain, history->event, &begin));
	return standing_notes_repeat(&history->notes, &pids, history->event, time_ns, chain);
}

void history_release(struct history *history)
{
	standing_notes_release(&history->notes);
	buffer_release(&history->preamble);
	buffer_release(&history->begin);
	machine_free(history->machine);
}

bool record_is_thread_total(const struct record *rec)
{
	struct note note;

	return note_parse(rec, &note) && note.kind == NOTE_THREAD;
}
