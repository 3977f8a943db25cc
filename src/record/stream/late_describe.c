#include "record/stream/late_describe.h"

#include "machine/machine.h"
#include "record/stream/live_record.h"

struct late_describer {
	struct tool tool;
	const struct event *event;
	struct machine *everything; /* in which the processes that were let in are marked */
};

static bool is_admitted(const struct late_describer *describer, uint32_t pid)
{
	const struct process *process = machine_find_process(describer->everything, pid);

	return process && process->marked;
}

static struct error *admit(struct late_describer *describer, uint32_t pid, uint64_t time)
{
	struct process *process = machine_find_process(describer->everything, pid);
	struct sample_id who = { .id = describer->event->ids[0], .time = time };

	if (!process || TAKE_LEAVING(process->marked, true))
		return NULL;
	return machine_describe_process(describer->everything, process, describer->event, &who,
					describer->tool.delegate);
}

static struct error *take_wire(struct late_describer *describer, const struct record *rec)
{
	const struct wire_record *wire = wire_of(rec);

	if (wire->kind == WIRE_TOTALS)
		return is_admitted(describer, wire->pid) ? tool_pass(&describer->tool, rec) : NULL;
	TRY(admit(describer, wire->pid, rec->time));
	if (wire->kind == WIRE_WAKER && wire->waker.flags & WIRE_WAKER_RECORDED)
		TRY(admit(describer, wire->waker.pid, rec->time));
	return tool_pass(&describer->tool, rec);
}

static struct error *take_fork(struct late_describer *describer, const struct record *rec)
{
	struct task_fields task;

	TRY(task_parse(rec, &task));

	bool admitted = !task.made_up && is_admitted(describer, task.parent_pid);
	struct process *process = machine_find_process(describer->everything, task.pid);
	if (task.tid == task.pid)
		process->marked = admitted;
	return admitted ? tool_pass(&describer->tool, rec) : NULL;
}

static struct error *late_describe_record(struct tool *self, const struct record *rec)
{
	struct late_describer *describer = container_of(self, struct late_describer, tool);
	struct cursor body = record_body(rec);

	if (rec->type == RECORD_WIRE)
		return take_wire(describer, rec);
	TRY(machine_update(describer->everything, rec));
	switch (rec->type) {
	case PERF_RECORD_FORK:
		return take_fork(describer, rec);
	case PERF_RECORD_COMM:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_EXIT:
		return is_admitted(describer, cursor_u32(&body)) ? tool_pass(self, rec) : NULL;
	default:
		return tool_pass(self, rec);
	}
}

static void late_describe_destroy(struct tool *self)
{
	struct late_describer *describer = container_of(self, struct late_describer, tool);

	machine_free(describer->everything);
	tool_destroy(self->delegate);
	free(describer);
}

struct error *late_describe_tool_push(struct tool **chain, const struct event *event)
{
	AUTO_FREE struct late_describer *describer = calloc(1, sizeof(*describer));
	if (!describer)
		return error_no_memory();

	TRY(machine_new(&describer->everything));
	describer->tool = (struct tool){ late_describe_record, tool_finish_delegate,
					 late_describe_destroy, NULL };
	describer->event = event;
	tool_push(chain, &TAKE(describer)->tool);
	return NULL;
}
