#include "record/stream/gate.h"

#include "machine/machine.h"
#include "record/stream/live.h"

struct gate {
	struct tool tool;
	const struct event *event;
	struct machine *everything;
	struct table admitted; /* pids */
};

static void *find(const struct gate *gate, uint32_t pid)
{
	return table_find(&gate->admitted, &pid, sizeof(pid));
}

static void forget(struct gate *gate, uint32_t pid)
{
	void *entry = find(gate, pid);

	if (entry)
		table_remove(&gate->admitted, entry);
}

static struct error *remember(struct gate *gate, uint32_t pid)
{
	return table_intern(&gate->admitted, &pid, sizeof(pid), 1, NULL) ? NULL : error_no_memory();
}

static struct error *admit(struct gate *gate, uint32_t pid, uint64_t time)
{
	struct process *process = machine_find_process(gate->everything, pid);
	struct sample_id who = { .id = gate->event->ids[0], .time = time };

	if (!process || find(gate, pid))
		return NULL;
	TRY(remember(gate, pid));
	return machine_describe_process(gate->everything, process, gate->event, &who,
					gate->tool.delegate);
}

static struct error *take_wire(struct gate *gate, const struct record *rec)
{
	const struct wire_record *wire = wire_of(rec);

	if (wire->kind == WIRE_TOTALS) {
		bool known = find(gate, wire->pid);

		if (wire->tid == wire->pid)
			forget(gate, wire->pid);
		return known ? tool_pass(&gate->tool, rec) : NULL;
	}
	TRY(admit(gate, wire->pid, rec->time));
	if (wire->kind == WIRE_WAKER && wire->waker.flags & WIRE_WAKER_RECORDED)
		TRY(admit(gate, wire->waker.pid, rec->time));
	return tool_pass(&gate->tool, rec);
}

static struct error *take_fork(struct gate *gate, const struct record *rec)
{
	struct task_fields task;

	TRY(task_parse(rec, &task));
	if (task.tid == task.pid)
		forget(gate, task.pid);
	if (task.made_up || !find(gate, task.parent_pid))
		return NULL;
	TRY(remember(gate, task.pid));
	return tool_pass(&gate->tool, rec);
}

static struct error *gate_record(struct tool *self, const struct record *rec)
{
	struct gate *gate = container_of(self, struct gate, tool);
	struct cursor body = record_body(rec);

	if (rec->type == RECORD_WIRE)
		return take_wire(gate, rec);
	TRY(machine_update(gate->everything, rec));
	switch (rec->type) {
	case PERF_RECORD_FORK:
		return take_fork(gate, rec);
	case PERF_RECORD_COMM:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_EXIT:
		return find(gate, cursor_u32(&body)) ? tool_pass(self, rec) : NULL;
	default:
		return tool_pass(self, rec);
	}
}

static void gate_destroy(struct tool *self)
{
	struct gate *gate = container_of(self, struct gate, tool);

	machine_free(gate->everything);
	table_release(&gate->admitted);
	tool_destroy(self->delegate);
	free(gate);
}

struct error *gate_tool_push(struct tool **chain, const struct event *event)
{
	AUTO_FREE struct gate *gate = calloc(1, sizeof(*gate));
	if (!gate)
		return error_no_memory();

	TRY(machine_new(&gate->everything));
	gate->tool = (struct tool){ gate_record, tool_finish_delegate, gate_destroy, NULL };
	gate->event = event;
	tool_push(chain, &TAKE(gate)->tool);
	return NULL;
}
