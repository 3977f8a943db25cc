#include "tool/sched_stat.h"

#include "base/table.h"
#include "base/text.h"
#include "base/units.h"
#include "perfdata/record_buffer.h"
#include "perfdata/tracepoint_format.h"

/* A task's last switch follows its exit, so nothing says when that one can go. */
#define MAX_KEPT_BYTES (64 * MIB)
#define MAX_TRACEPOINTS 16

enum role {
	ROLE_SWITCH,
	ROLE_EXIT,
	ROLE_STAT
};

struct tracepoint {
	uint64_t id;
	enum role role;
	/* In its RAW. A sample's own tid would not match these inside a pid namespace. */
	struct tracepoint_field tid;
};

struct sched_stat {
	struct tool tool;
	const struct log *log;
	struct tracepoint tracepoints[MAX_TRACEPOINTS];
	size_t tracepoint_count;
	struct table switches; /* by tid, oldest first */
	size_t kept_bytes;
	struct buffer scratch;
	uint64_t joined;
};

static void find_tracepoints(struct sched_stat *self, const struct record *rec)
{
	struct tracepoint_format format;

	for (size_t at = 0;
	     self->tracepoint_count < MAX_TRACEPOINTS && sched_format_next(rec, &at, &format);) {
		struct tracepoint found = { .id = format.id };

		if (starts_with(format.text, "sched_switch\n"))
			found.role = ROLE_SWITCH;
		else if (starts_with(format.text, "sched_process_exit\n"))
			found.role = ROLE_EXIT;
		else if (starts_with(format.text, "sched_stat_"))
			found.role = ROLE_STAT;
		else
			continue;
		found.tid = tracepoint_field_find(&format,
						  found.role == ROLE_SWITCH ? "prev_pid" : "pid");
		if (found.tid.size)
			self->tracepoints[self->tracepoint_count++] = found;
	}
}

static const struct tracepoint *tracepoint_of(const struct sched_stat *self,
					      const struct record *rec)
{
	if (rec->type != PERF_RECORD_SAMPLE || !rec->event ||
	    rec->event->attr.type != PERF_TYPE_TRACEPOINT)
		return NULL;
	for (size_t i = 0; i < self->tracepoint_count; i++)
		if (self->tracepoints[i].id == rec->event->attr.config)
			return &self->tracepoints[i];
	return NULL;
}

static void forget(struct sched_stat *self, struct stored_record *kept)
{
	if (!kept)
		return;
	self->kept_bytes -= sizeof(*kept) + kept->size;
	table_remove(&self->switches, kept);
}

/* The thread must have none yet. */
static struct error *keep_switch(struct sched_stat *self, const struct record *rec, uint32_t tid)
{
	while (self->kept_bytes > MAX_KEPT_BYTES)
		forget(self, table_first(&self->switches));

	struct stored_record *kept =
		table_intern(&self->switches, &tid, sizeof(tid), stored_size(rec), NULL);
	if (!kept)
		return error_no_memory();
	record_store(kept, rec);
	self->kept_bytes += sizeof(*kept) + rec->size;
	return NULL;
}

static struct error *join(struct sched_stat *self, const struct stored_record *kept,
			  const struct sample *stat)
{
	struct sample sample;
	struct record last_switch = record_of_stored(kept), joined;

	TRY(sample_parse(&last_switch, &sample));
	sample.period = stat->period;
	sample.who.time = stat->who.time;
	TRY(sample_build(&self->scratch, kept->event, kept->misc, &sample, &joined));
	self->joined++;
	return tool_pass(&self->tool, &joined);
}

static struct error *sched_stat_record(struct tool *tool, const struct record *rec)
{
	struct sched_stat *self = container_of(tool, struct sched_stat, tool);
	const struct tracepoint *tracepoint = tracepoint_of(self, rec);
	struct sample sample;

	if (rec->type == RECORD_FEATURE)
		find_tracepoints(self, rec);
	if (!tracepoint)
		return tool_pass(tool, rec);

	TRY(sample_parse(rec, &sample));

	uint64_t field;
	if (!tracepoint_field_read(&sample, tracepoint->tid, &field))
		return error_new("a scheduler sample lacks its tracepoint's fields");

	uint32_t tid = (uint32_t)field;
	struct stored_record *kept = table_find(&self->switches, &tid, sizeof(tid));
	if (tracepoint->role == ROLE_STAT)
		return kept ? join(self, kept, &sample) : NULL;
	forget(self, kept);
	return tracepoint->role == ROLE_SWITCH ? keep_switch(self, rec, tid) : NULL;
}

static struct error *sched_stat_finish(struct tool *tool)
{
	struct sched_stat *self = container_of(tool, struct sched_stat, tool);

	if (!self->joined)
		log_warning(self->log, "--sched-stat found nothing to join; record with "
				       "'-e sched:sched_switch -e sched:sched_stat_sleep' "
				       "while kernel.sched_schedstats is 1");
	return tool_finish_delegate(tool);
}

static void sched_stat_destroy(struct tool *tool)
{
	struct sched_stat *self = container_of(tool, struct sched_stat, tool);

	tool_destroy(tool->delegate);
	table_release(&self->switches);
	buffer_release(&self->scratch);
	free(self);
}

struct error *sched_stat_tool_push(struct tool **chain, const struct log *log)
{
	struct sched_stat *self = malloc(sizeof(*self));

	if (!self)
		return error_no_memory();
	*self = (struct sched_stat){
		.tool = { sched_stat_record, sched_stat_finish, sched_stat_destroy, NULL },
		.log = log,
	};
	tool_push(chain, &self->tool);
	return NULL;
}
