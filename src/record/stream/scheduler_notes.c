#include "record/stream/scheduler_notes.h"

#include <sched.h>

#include "perfdata/scheduling.h"
#include "record/host/cpu_list.h"

_Static_assert((int)WIRE_ENDED_PROCESS == EXIT_OF_PROCESS &&
		       (int)WIRE_ENDED_BY_SIGNAL == EXIT_BY_SIGNAL &&
		       (int)WIRE_WAKER_EXITING == WAIT_WAKER_EXITING &&
		       (int)WIRE_SIGNALED == WAIT_SIGNALED && (int)WIRE_KILLED == WAIT_KILLED,
	       "these are passed on as they are");

struct cpu_mask {
	uint8_t bits[WIRE_MAX_AFFINITY_SIZE];
};

struct scheduler_notes {
	struct tool tool;
	const struct event *event;
	struct cpu_mask online, usual; /* the command inherits the recorder's own */
	uint32_t online_count;
	uint64_t stolen_before_ns;
	struct buffer fields;
};

static struct stored_task stored_task_of(const struct wire_waker *task)
{
	struct stored_task stored = { 0 };
	const char *name = (const char *)task->comm;

	if (task->flags & WIRE_WAKER_HYPERVISOR)
		name = TAKER_HYPERVISOR;
	else if (task->flags & WIRE_WAKER_IN_INTERRUPT)
		name = "[interrupt]";
	else if (task->flags & WIRE_WAKER_RECORDED)
		return (struct stored_task){ .tid = task->tid };
	else if (!task->pid && !(task->flags & WIRE_WAKER_KERNEL_THREAD))
		name = "[outside]"; /* another pid namespace's names are not ours to record */
	snprintf(stored.comm, sizeof(stored.comm), "%.*s", COMM_SIZE, name);
	return stored;
}

void scheduler_notes_add_taker(const struct wire_record *wire, struct buffer *sections)
{
	struct span found = wire_find_section(wire, WIRE_CPU_TAKER);

	if (found.size == sizeof(struct wire_waker)) {
		struct stored_task taker = stored_task_of((const void *)found.data);

		cpu_taker_append(sections, &taker);
	}
}

static struct error *pass_fields(struct scheduler_notes *notes, enum note_kind kind, uint64_t time)
{
	return pass_note_fields(notes->tool.delegate, notes->event, kind, time, &notes->fields);
}

static struct span trimmed(const struct cpu_mask *mask)
{
	size_t size = sizeof(mask->bits);

	while (size && !mask->bits[size - 1])
		size--;
	return (struct span){ mask->bits, size };
}

static struct error *note_cpus(struct scheduler_notes *notes, uint64_t time)
{
	uint64_t stolen_ns = cpus_stolen_ns();

	cpus_note_build(&notes->fields,
			&(struct cpus_note){ notes->online_count,
					     stolen_ns - MIN(stolen_ns, notes->stolen_before_ns),
					     trimmed(&notes->usual) });
	return pass_fields(notes, NOTE_CPUS, time);
}

static struct error *note_affinity(struct scheduler_notes *notes, const struct wire_record *wire)
{
	struct span found = wire_find_section(wire, WIRE_AFFINITY);
	struct cpu_mask mask = { 0 };

	for (size_t i = 0; i < MIN(found.size, sizeof(mask.bits)); i++)
		mask.bits[i] = found.data[i] & notes->online.bits[i];
	if (!trimmed(&mask).size || memcmp(&mask, &notes->usual, sizeof(mask)) == 0)
		return NULL;
	affinity_note_build(&notes->fields, &(struct affinity_note){ wire->tid, trimmed(&mask) });
	return pass_fields(notes, NOTE_AFFINITY, wire->time_ns);
}

static struct error *note_exit(struct scheduler_notes *notes, const struct wire_record *wire)
{
	struct span found = wire_find_section(wire, WIRE_EXIT);
	const struct wire_exit *exit = (const void *)found.data;
	if (found.size != sizeof(*exit))
		return NULL;

	const struct wire_last_wait *last = &exit->last_wait;
	struct exit_note note = { .pid = wire->pid,
				  .tid = wire->tid,
				  .cause = exit->ending,
				  .status = exit->status,
				  .is_of_process = exit->is_of_process };

	if (last->end_ns) {
		note.last_wait.begin_ns = last->begin_ns;
		note.last_wait.woken_ns = last->woken_ns;
		note.last_wait.end_ns = last->end_ns;
		note.last_wait.waker_tid =
			stored_task_of(&(struct wire_waker){ .tid = last->waker_tid,
							     .flags = last->waker_flags })
				.tid;
	}
	exit_note_build(&notes->fields, wire->time_ns, &note);
	return pass_fields(notes, NOTE_EXIT, wire->time_ns);
}

static struct error *take_wire(struct scheduler_notes *notes, const struct record *rec)
{
	const struct wire_record *wire = wire_of(rec);

	if (wire->kind == WIRE_KILL) {
		kill_note_build(&notes->fields,
				&(struct kill_note){ wire->tid, wire->kill.signal,
						     stored_task_of(&wire->kill.sender) });
		return pass_fields(notes, NOTE_KILL, wire->time_ns);
	}
	TRY(tool_pass(&notes->tool, rec));
	if (wire->kind != WIRE_TOTALS)
		return NULL;
	TRY(note_exit(notes, wire));
	return note_affinity(notes, wire);
}

static struct error *scheduler_notes_record(struct tool *self, const struct record *rec)
{
	struct scheduler_notes *notes = container_of(self, struct scheduler_notes, tool);
	struct note note;

	if (rec->type == RECORD_WIRE)
		return take_wire(notes, rec);

	bool is_note = note_parse(rec, &note);
	if (rec->type == RECORD_CHECKPOINT || (is_note && note.kind == NOTE_END))
		TRY(note_cpus(notes, is_note ? note.time : rec->time));
	TRY(tool_pass(self, rec));
	return is_note && note.kind == NOTE_BEGIN ? note_cpus(notes, note.time) : NULL;
}

static void scheduler_notes_destroy(struct tool *self)
{
	struct scheduler_notes *notes = container_of(self, struct scheduler_notes, tool);

	buffer_release(&notes->fields);
	tool_destroy(self->delegate);
	free(notes);
}

struct error *scheduler_notes_tool_push(struct tool **chain, const struct event *event)
{
	AUTO_FREE struct scheduler_notes *notes = calloc(1, sizeof(*notes));
	AUTO_ARRAY cpu_list online = { 0 };
	cpu_set_t own;

	if (!notes)
		return error_no_memory();
	TRY(cpu_list_online(&online));

	bool knows_own = sched_getaffinity(0, sizeof(own), &own) == 0;
	ARRAY_FOR_EACH(cpu, online) {
		if (*cpu >= 8 * WIRE_MAX_AFFINITY_SIZE)
			break;
		notes->online.bits[*cpu / 8] |= 1 << *cpu % 8;
		if (!knows_own || CPU_ISSET(*cpu, &own))
			notes->usual.bits[*cpu / 8] |= 1 << *cpu % 8;
	}
	notes->online_count = online.count;
	notes->stolen_before_ns = cpus_stolen_ns();
	notes->event = event;
	notes->tool = (struct tool){ scheduler_notes_record, tool_finish_delegate,
				     scheduler_notes_destroy, NULL };
	tool_push(chain, &TAKE(notes)->tool);
	return NULL;
}
