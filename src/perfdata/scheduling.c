#include "perfdata/scheduling.h"

#include "perfdata/varint.h"

static void put_task(struct buffer *b, const struct stored_task *task)
{
	buffer_varint(b, task->tid);
	buffer_put(b, task->comm, strnlen(task->comm, COMM_SIZE));
	buffer_u8(b, 0);
}

static void take_task(struct cursor *c, struct stored_task *out)
{
	out->tid = (uint32_t)cursor_varint(c);

	const char *comm = cursor_string(c);
	snprintf(out->comm, sizeof(out->comm), "%s", c->overrun ? "" : comm);
}

static void put_cpus(struct buffer *b, struct span set)
{
	buffer_varint(b, set.size);
	buffer_put(b, set.data, set.size);
}

static struct span take_cpus(struct cursor *c)
{
	uint64_t size = cursor_varint(c);

	return (struct span){ cursor_take(c, size), size };
}

/* A time before the note's own is stored as the distance plus 1, and none as 0. */
static void put_earlier(struct buffer *b, uint64_t time, uint64_t earlier)
{
	buffer_varint(b, earlier ? time - MIN(time, earlier) + 1 : 0);
}

static uint64_t take_earlier(struct cursor *c, uint64_t time)
{
	uint64_t distance = cursor_varint(c);

	return distance && distance <= time ? time - distance + 1 : 0;
}

void exit_note_build(struct buffer *fields, uint64_t time, const struct exit_note *exit)
{
	buffer_varint(fields, exit->pid);
	buffer_varint(fields, exit->tid);
	buffer_u8(fields, (uint8_t)exit->cause);
	buffer_u8(fields, exit->is_of_process);
	buffer_varint(fields, exit->status);
	put_earlier(fields, time, exit->last_wait.end_ns);
	put_earlier(fields, time, exit->last_wait.woken_ns);
	put_earlier(fields, time, exit->last_wait.begin_ns);
	buffer_varint(fields, exit->last_wait.waker_tid);
}

bool exit_note_parse(const struct note *note, struct exit_note *out)
{
	struct cursor c;

	if (!note_open(note, NOTE_EXIT, &c))
		return false;
	out->pid = (uint32_t)cursor_varint(&c);
	out->tid = (uint32_t)cursor_varint(&c);
	out->cause = cursor_u8(&c);
	out->is_of_process = cursor_u8(&c);
	out->status = (uint32_t)cursor_varint(&c);
	out->last_wait.end_ns = take_earlier(&c, note->time);
	out->last_wait.woken_ns = take_earlier(&c, note->time);
	out->last_wait.begin_ns = take_earlier(&c, note->time);
	out->last_wait.waker_tid = (uint32_t)cursor_varint(&c);
	return !c.overrun;
}

void kill_note_build(struct buffer *fields, const struct kill_note *kill)
{
	buffer_varint(fields, kill->tid);
	buffer_varint(fields, kill->signal);
	put_task(fields, &kill->sender);
}

bool kill_note_parse(const struct note *note, struct kill_note *out)
{
	struct cursor c;

	if (!note_open(note, NOTE_KILL, &c))
		return false;
	out->tid = (uint32_t)cursor_varint(&c);
	out->signal = (uint32_t)cursor_varint(&c);
	take_task(&c, &out->sender);
	return !c.overrun;
}

void cpus_note_build(struct buffer *fields, const struct cpus_note *cpus)
{
	buffer_varint(fields, cpus->online);
	buffer_varint(fields, cpus->stolen_ns);
	put_cpus(fields, cpus->allowed);
}

bool cpus_note_parse(const struct note *note, struct cpus_note *out)
{
	struct cursor c;

	if (!note_open(note, NOTE_CPUS, &c))
		return false;
	out->online = (uint32_t)cursor_varint(&c);
	out->stolen_ns = cursor_varint(&c);
	out->allowed = take_cpus(&c);
	return !c.overrun;
}

void affinity_note_build(struct buffer *fields, const struct affinity_note *affinity)
{
	buffer_varint(fields, affinity->tid);
	put_cpus(fields, affinity->allowed);
}

bool affinity_note_parse(const struct note *note, struct affinity_note *out)
{
	struct cursor c;

	if (!note_open(note, NOTE_AFFINITY, &c))
		return false;
	out->tid = (uint32_t)cursor_varint(&c);
	out->allowed = take_cpus(&c);
	return !c.overrun;
}

void threshold_note_build(struct buffer *fields, const struct threshold_note *threshold)
{
	buffer_varint(fields, threshold->threshold_ns);
	buffer_varint(fields, threshold->longest_unwritten_ns);
}

bool threshold_note_parse(const struct note *note, struct threshold_note *out)
{
	struct cursor c;

	if (!note_open(note, NOTE_THRESHOLD, &c))
		return false;
	out->threshold_ns = cursor_varint(&c);
	out->longest_unwritten_ns = cursor_varint(&c);
	return !c.overrun;
}

void cpu_taker_append(struct buffer *sections, const struct stored_task *taker)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	put_task(&bytes, taker);
	section_append_fields(sections, SECTION_CPU_TAKERS, &bytes);
}

bool cpu_taker_find(struct span sections, struct stored_task *out)
{
	struct cursor c;

	if (!section_find(sections, SECTION_CPU_TAKERS, &c))
		return false;
	take_task(&c, out);
	return !c.overrun;
}
