#include "record/stream/members.h"

#include "base/table.h"
#include "record/stream/live.h"
#include "record/host/proc.h"
#include "record/stream/synthesize.h"

struct members {
	struct tool tool;
	struct tool inlet; /* for what we make up, which is wanted by definition */
	struct members_options options;
	bool everyone;
	uint32_t own_pid;
	struct table threads;	/* to the pid */
	struct table processes; /* to the number of its threads in the other table */
	struct buffer copy;
};

static bool has_id(const struct table *table, uint32_t id)
{
	return table_find(table, &id, sizeof(id));
}

static void remove_thread(struct members *members, uint32_t tid)
{
	uint32_t *pid = table_find(&members->threads, &tid, sizeof(tid));
	if (!pid)
		return;

	uint32_t *count = table_find(&members->processes, pid, sizeof(*pid));
	if (count && --*count == 0)
		table_remove(&members->processes, count);
	table_remove(&members->threads, pid);
}

static struct error *add_thread(struct members *members, uint32_t pid, uint32_t tid)
{
	uint32_t *its_pid = table_find(&members->threads, &tid, sizeof(tid));
	if (its_pid && *its_pid == pid)
		return NULL;

	remove_thread(members, tid);
	uint32_t *count =
		table_intern(&members->processes, &pid, sizeof(pid), sizeof(*count), NULL);
	its_pid = table_intern(&members->threads, &tid, sizeof(tid), sizeof(*its_pid), NULL);
	if (!count || !its_pid)
		return error_no_memory();
	*its_pid = pid;
	++*count;
	return NULL;
}

static struct error *pass_wanted(struct tool *inlet, const struct record *rec)
{
	struct members *members = container_of(inlet, struct members, inlet);
	struct record pinned = *rec;

	if (rec->type != PERF_RECORD_MMAP2)
		return tool_pass(&members->tool, rec);
	buffer_clear(&members->copy);
	buffer_put(&members->copy, rec->data, rec->size);
	TRY(buffer_check(&members->copy));
	locator_pin_record(members->options.locator, members->copy.data, rec->time);
	pinned.data = members->copy.data;
	return tool_pass(&members->tool, &pinned);
}

static struct error *admit(struct members *members, uint32_t pid, uint32_t tid, uint64_t time)
{
	if (!has_id(&members->processes, pid))
		TRY(synthesize_process(pid, members->options.event, time, &members->inlet));
	return add_thread(members, pid, tid);
}

static struct error *admit_process(struct members *members, uint32_t pid, uint64_t time)
{
	AUTO_ARRAY id_list tids = { 0 };

	TRY(proc_list_threads(pid, &tids));
	ARRAY_FOR_EACH(tid, tids)
		TRY(admit(members, pid, *tid, time));
	return NULL;
}

/* Outside our pid namespace a task's id is 0, and once reaped -1. */
static bool is_visible(uint32_t pid)
{
	return pid && pid != UINT32_MAX;
}

static bool is_anyone(const struct members *members, uint32_t pid)
{
	return members->everyone && is_visible(pid) && pid != members->own_pid &&
	       pid != members->options.command_pid;
}

static struct error *take_fork(struct members *members, const struct record *rec)
{
	struct task_fields task;

	TRY(task_parse(rec, &task));
	remove_thread(members, task.tid);
	if (!has_id(&members->threads, task.parent_tid) &&
	    !(members->everyone && has_id(&members->processes, task.parent_pid)))
		return is_anyone(members, task.pid) ? admit(members, task.pid, task.tid, rec->time)
						    : NULL;
	TRY(add_thread(members, task.pid, task.tid));
	return tool_pass(&members->tool, rec);
}

static struct error *take_comm(struct members *members, const struct record *rec)
{
	struct comm_fields comm;

	TRY(comm_parse(rec, &comm));
	if (!is_visible(comm.pid))
		return NULL;

	bool joins = comm.pid == members->options.command_pid || is_anyone(members, comm.pid);
	if (comm.exec && (joins || has_id(&members->processes, comm.pid))) {
		TRY(add_thread(members, comm.pid, comm.tid));
		if (comm.pid == members->options.command_pid)
			members->options.command_pid = 0;
	}
	return has_id(&members->processes, comm.pid) ? tool_pass(&members->tool, rec) : NULL;
}

/* A task's last waits come after its exit record, so it is its totals that end its membership. */
static struct error *take_wire(struct members *members, const struct record *rec)
{
	const struct wire_record *wire = wire_of(rec);

	if (wire->kind == WIRE_TOTALS) {
		remove_thread(members, wire->tid);
	} else {
		TRY(admit(members, wire->pid, wire->tid, rec->time));
		if (wire->kind == WIRE_WAKER && wire->waker.flags & WIRE_WAKER_RECORDED)
			TRY(admit(members, wire->waker.pid, wire->waker.tid, rec->time));
	}
	return tool_pass(&members->tool, rec);
}

static struct error *members_record(struct tool *self, const struct record *rec)
{
	struct members *members = container_of(self, struct members, tool);
	struct cursor body = record_body(rec);

	switch (rec->type) {
	case RECORD_WIRE:
		return take_wire(members, rec);
	case PERF_RECORD_FORK:
		return take_fork(members, rec);
	case PERF_RECORD_COMM:
		return take_comm(members, rec);
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_EXIT:
		return has_id(&members->processes, cursor_u32(&body))
			       ? pass_wanted(&members->inlet, rec)
			       : NULL;
	default:
		return tool_pass(self, rec);
	}
}

struct error *members_add_running(struct members *members)
{
	const struct target *target = members->options.target;
	AUTO_ARRAY id_list everyone = { 0 };
	struct proc_task task;

	if (members->everyone)
		TRY(proc_list_processes(&everyone));
	ARRAY_FOR_EACH(pid, everyone)
		if (is_anyone(members, *pid))
			TRY(admit_process(members, *pid, 0));
	ARRAY_FOR_EACH(pid, target->pids)
		TRY(admit_process(members, *pid, 0));
	ARRAY_FOR_EACH(tid, target->tids)
		if (proc_read_task(*tid, &task))
			TRY(admit(members, task.pid, *tid, 0));
	return NULL;
}

static void members_destroy(struct tool *self)
{
	struct members *members = container_of(self, struct members, tool);

	table_release(&members->threads);
	table_release(&members->processes);
	buffer_release(&members->copy);
	tool_destroy(self->delegate);
	free(members);
}

struct error *members_tool_push(struct tool **chain, const struct members_options *options,
				struct members **out)
{
	struct members *members = malloc(sizeof(*members));
	if (!members)
		return error_no_memory();

	*members = (struct members){
		.tool = { members_record, tool_finish_delegate, members_destroy, NULL },
		.inlet.record = pass_wanted,
		.options = *options,
		.everyone = target_is_everyone(options->target),
		.own_pid = getpid(),
	};
	tool_push(chain, &members->tool);
	*out = members;
	return NULL;
}
