#include "record/sink/standing_notes.h"

#include "perfdata/offcpu.h"
#include "perfdata/varint.h"

/* A kind that is not here tells of one moment, and is never repeated. */
static const struct lifetime {
	enum note_kind kind;
	/* Its fields begin with a pid, as a varint. It ends with that process, or at its exec. */
	bool of_process;
	enum {
		UNTIL_REPLACED,	 /* by the next of its kind; a fork inherits it */
		UNTIL_FORGOTTEN, /* they add up, until a RECORD_FORGET */
	} until;
} lifetimes[] = {
	{ NOTE_COMMAND, true, UNTIL_REPLACED },	      { NOTE_PHASE, false, UNTIL_REPLACED },
	{ NOTE_CPUS, false, UNTIL_REPLACED },	      { NOTE_THRESHOLD, false, UNTIL_REPLACED },
	{ NOTE_JIT_MAP, true, UNTIL_FORGOTTEN },      { NOTE_NAMES, false, UNTIL_FORGOTTEN },
	{ NOTE_SCRIPT_CODE, false, UNTIL_FORGOTTEN },
};

struct key {
	uint32_t kind, pid;
};

struct list {
	const struct lifetime *life;
	uint32_t pid;
	struct buffer fields; /* of each note, without the pid: a varint size, and the bytes */
};

static struct list *find(const struct standing_notes *notes, const struct lifetime *life,
			 uint32_t pid)
{
	return table_find(&notes->lists, &(struct key){ life->kind, pid }, sizeof(struct key));
}

static struct list *intern(struct standing_notes *notes, const struct lifetime *life, uint32_t pid)
{
	struct list *list = table_intern(&notes->lists, &(struct key){ life->kind, pid },
					 sizeof(struct key), sizeof(*list), NULL);

	if (list) {
		list->life = life;
		list->pid = pid;
	}
	return list;
}

static void drop(struct standing_notes *notes, struct list *list)
{
	if (!list)
		return;
	buffer_release(&list->fields);
	table_remove(&notes->lists, list);
}

static struct error *keep(struct standing_notes *notes, const struct lifetime *life, uint32_t pid,
			  struct span rest)
{
	struct list *list = intern(notes, life, pid);

	if (!list)
		return error_no_memory();
	if (life->until == UNTIL_REPLACED)
		buffer_clear(&list->fields);
	buffer_varint(&list->fields, rest.size);
	buffer_put(&list->fields, rest.data, rest.size);
	return buffer_check(&list->fields);
}

static struct error *take_note(struct standing_notes *notes, const struct note *note)
{
	for (size_t i = 0; i < COUNT_OF(lifetimes); i++) {
		const struct lifetime *life = &lifetimes[i];

		if (life->kind != note->kind)
			continue;
		if (note->kind == NOTE_JIT_MAP)
			return keep(notes, life, note->jit_map.pid, note->jit_map.lines);

		struct cursor fields = cursor_over(note->fields.data, note->fields.size, false);
		uint32_t pid = life->of_process ? (uint32_t)cursor_varint(&fields) : 0;
		size_t size = cursor_left(&fields);
		return keep(notes, life, pid, (struct span){ cursor_take(&fields, size), size });
	}
	return NULL;
}

/* parent_pid is 0 at an exec. */
static struct error *renew_process(struct standing_notes *notes, uint32_t pid, uint32_t parent_pid)
{
	for (size_t i = 0; i < COUNT_OF(lifetimes); i++) {
		const struct lifetime *life = &lifetimes[i];

		if (!life->of_process)
			continue;
		drop(notes, find(notes, life, pid));

		const struct list *inherited = parent_pid ? find(notes, life, parent_pid) : NULL;
		if (!inherited || life->until != UNTIL_REPLACED)
			continue;

		struct list *list = intern(notes, life, pid);
		if (!list)
			return error_no_memory();
		buffer_put(&list->fields, inherited->fields.data, inherited->fields.size);
		TRY(buffer_check(&list->fields));
	}
	return NULL;
}

struct error *standing_notes_update(struct standing_notes *notes, struct machine *machine,
				    const struct record *rec)
{
	struct task_fields task;
	struct comm_fields comm;
	struct note note;

	switch (rec->type) {
	case PERF_RECORD_FORK:
		TRY(task_parse(rec, &task));
		return task.pid == task.tid && !task.made_up
			       ? renew_process(notes, task.pid, task.parent_pid)
			       : NULL;
	case PERF_RECORD_COMM:
		TRY(comm_parse(rec, &comm));
		return comm.exec ? renew_process(notes, comm.pid, 0) : NULL;
	case RECORD_FORGET:
		TABLE_FOR_EACH(struct list, list, &notes->lists)
			if (list->life->until == UNTIL_FORGOTTEN ||
			    (list->life->of_process && !machine_find_process(machine, list->pid)))
				drop(notes, list);
		return NULL;
	default:
		return note_parse(rec, &note) ? take_note(notes, &note) : NULL;
	}
}

static struct error *repeat(const struct list *list, const struct event *event, uint64_t time_ns,
			    struct tool *chain)
{
	struct cursor kept = cursor_over(list->fields.data, list->fields.size, false);
	AUTO_BUFFER struct buffer fields = { 0 };

	while (cursor_left(&kept)) {
		struct note note = { .kind = list->life->kind, .time = time_ns };
		struct span rest = { .size = cursor_varint(&kept) };

		rest.data = cursor_take(&kept, rest.size);
		buffer_clear(&fields);
		if (list->life->of_process)
			buffer_varint(&fields, list->pid);
		buffer_put(&fields, rest.data, rest.size);
		TRY(buffer_check(&fields));
		if (note.kind == NOTE_JIT_MAP) {
			note.jit_map.pid = list->pid;
			note.jit_map.lines = rest;
		} else {
			note.fields = (struct span){ fields.data, fields.size };
		}
		TRY(pass_note(chain, event, &note));
	}
	return NULL;
}

struct error *standing_notes_repeat(const struct standing_notes *notes, const struct table *pids,
				    const struct event *event, uint64_t time_ns, struct tool *chain)
{
	TABLE_FOR_EACH(const struct list, list, &notes->lists)
		if (!list->life->of_process || table_find(pids, &list->pid, sizeof(list->pid)))
			TRY(repeat(list, event, time_ns, chain));
	return NULL;
}

void standing_notes_release(struct standing_notes *notes)
{
	TABLE_FOR_EACH(struct list, list, &notes->lists)
		drop(notes, list);
}
