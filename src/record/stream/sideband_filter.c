#include "record/stream/sideband_filter.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/table.h"
#include "base/units.h"
#include "record/host/phase_mark.h"
#include "record/host/proc.h"
#include "record/stream/live_record.h"
#include "record/stream/synthesize.h"

#define CODE_RANGES_KEPT 4096
/* For the mappings of a process that may hang: before the rings are emptied, and while they are. */
#define PATIENCE_AT_START_NS NS_PER_S
#define PATIENCE_NS (50 * NS_PER_MS)

struct member {
	uint32_t thread_count; /* in the table of threads */
	uint64_t layout;       /* new whenever it maps a file, as each exec does */
	bool of_command, makes_code;
};

/* Executable memory of no file that the chain has been told of. */
struct code_range {
	uint64_t layout, start, size;
};

struct sideband_filter {
	struct tool tool;
	struct tool inlet; /* for what we make up, which is wanted by definition */
	struct sideband_filter_options options;
	bool everyone, has_command;
	uint32_t own_pid;
	struct table threads;	/* to the pid */
	struct table processes; /* to a struct member */
	uint64_t layouts;
	struct code_range *code_ranges; /* by their hash; NULL until there is one */
	struct proc_reader reader;
	struct buffer copy;
};

static bool has_id(const struct table *table, uint32_t id)
{
	return table_find(table, &id, sizeof(id));
}

static struct member *find_member(const struct sideband_filter *sideband, uint32_t pid)
{
	return table_find(&sideband->processes, &pid, sizeof(pid));
}

static void remove_thread(struct sideband_filter *sideband, uint32_t tid)
{
	uint32_t *pid = table_find(&sideband->threads, &tid, sizeof(tid));
	if (!pid)
		return;

	struct member *process = find_member(sideband, *pid);
	if (process && --process->thread_count == 0)
		table_remove(&sideband->processes, process);
	table_remove(&sideband->threads, pid);
}

static struct error *add_thread(struct sideband_filter *sideband, uint32_t pid, uint32_t tid)
{
	uint32_t *its_pid = table_find(&sideband->threads, &tid, sizeof(tid));
	if (its_pid && *its_pid == pid)
		return NULL;

	remove_thread(sideband, tid);
	struct member *process =
		table_intern(&sideband->processes, &pid, sizeof(pid), sizeof(*process), NULL);
	its_pid = table_intern(&sideband->threads, &tid, sizeof(tid), sizeof(*its_pid), NULL);
	if (!process || !its_pid)
		return error_no_memory();
	*its_pid = pid;
	process->thread_count++;
	process->layout = ++sideband->layouts;
	return NULL;
}

static struct error *pass_wanted(struct tool *inlet, const struct record *rec)
{
	struct sideband_filter *sideband = container_of(inlet, struct sideband_filter, inlet);
	struct record pinned = *rec;

	if (rec->type != PERF_RECORD_MMAP2)
		return tool_pass(&sideband->tool, rec);
	buffer_clear(&sideband->copy);
	buffer_put(&sideband->copy, rec->data, rec->size);
	TRY(buffer_check(&sideband->copy));
	pins_take_record(sideband->options.pins, sideband->copy.data, rec->time);
	pinned.data = sideband->copy.data;
	return tool_pass(&sideband->tool, &pinned);
}

static struct error *admit(struct sideband_filter *sideband, uint32_t pid, uint32_t tid,
			   uint64_t time)
{
	if (!has_id(&sideband->processes, pid))
		TRY(synthesize_process(&sideband->reader, pid, sideband->options.event, time,
				       &sideband->inlet));
	/* In a program that records itself, the thread would be taken for one of its own. */
	if (time)
		proc_reader_rest(&sideband->reader);
	return add_thread(sideband, pid, tid);
}

static struct error *admit_process(struct sideband_filter *sideband, uint32_t pid, uint64_t time)
{
	AUTO_ARRAY id_list tids = { 0 };

	TRY(proc_list_threads(pid, &tids));
	ARRAY_FOR_EACH(tid, tids)
		TRY(admit(sideband, pid, *tid, time));
	return NULL;
}

/* Outside our pid namespace a task's id is 0, and once reaped -1. */
static bool is_visible(uint32_t pid)
{
	return pid && pid != UINT32_MAX;
}

static bool is_anyone(const struct sideband_filter *sideband, uint32_t pid)
{
	return sideband->everyone && is_visible(pid) && pid != sideband->own_pid &&
	       pid != sideband->options.command_pid && pid != sideband->options.wrapper_pid &&
	       pid != sideband->options.relay_pid;
}

static struct error *take_fork(struct sideband_filter *sideband, const struct record *rec)
{
	struct task_fields task;

	TRY(task_parse(rec, &task));
	remove_thread(sideband, task.tid);
	if (!has_id(&sideband->threads, task.parent_tid) &&
	    !(sideband->everyone && has_id(&sideband->processes, task.parent_pid)))
		return is_anyone(sideband, task.pid)
			       ? admit(sideband, task.pid, task.tid, rec->time)
			       : NULL;
	TRY(add_thread(sideband, task.pid, task.tid));

	const struct member *parent = find_member(sideband, task.parent_pid);
	if (task.pid == task.tid)
		find_member(sideband, task.pid)->of_command = parent && parent->of_command;
	return tool_pass(&sideband->tool, rec);
}

static struct error *take_comm(struct sideband_filter *sideband, const struct record *rec)
{
	struct comm_fields comm;

	TRY(comm_parse(rec, &comm));
	if (!is_visible(comm.pid))
		return NULL;

	bool joins = comm.pid == sideband->options.command_pid || is_anyone(sideband, comm.pid);
	if (comm.exec && (joins || has_id(&sideband->processes, comm.pid))) {
		TRY(add_thread(sideband, comm.pid, comm.tid));
		if (comm.pid == sideband->options.command_pid) {
			find_member(sideband, comm.pid)->of_command = true;
			sideband->options.command_pid = 0;
		}
	}
	return has_id(&sideband->processes, comm.pid) ? tool_pass(&sideband->tool, rec) : NULL;
}

/* With -a, another job's phases are not ours. */
static struct error *take_phase(struct sideband_filter *sideband, uint32_t pid,
				const struct phase *phase, uint64_t time)
{
	const struct member *process = find_member(sideband, pid);
	bool is_ours = process ? process->of_command || !sideband->has_command
			       : pid && pid == sideband->options.relay_pid;

	if (!is_ours)
		return NULL;
	buffer_clear(&sideband->copy);
	phase_build(&sideband->copy, phase);
	return pass_note_fields(sideband->tool.delegate, sideband->options.event, NOTE_PHASE, time,
				&sideband->copy);
}

/* A JIT that keeps to W^X makes the same pages executable again, a million times a second. */
static struct error *take_mmap(struct sideband_filter *sideband, const struct record *rec)
{
	char name[PHASE_NAME_MAX + 1];
	struct mmap_fields mmap;
	struct phase phase;

	TRY(mmap_parse(rec, &mmap));
	if (phase_mark_parse(mmap.path, rec->time, name, &phase))
		return take_phase(sideband, mmap.pid, &phase, rec->time);

	struct member *process = find_member(sideband, mmap.pid);
	if (!process)
		return NULL;
	if (strcmp(mmap.path, "//anon") != 0) {
		process->layout = ++sideband->layouts;
		return pass_wanted(&sideband->inlet, rec);
	}

	process->makes_code = true;
	if (!sideband->code_ranges &&
	    !(sideband->code_ranges = calloc(CODE_RANGES_KEPT, sizeof(struct code_range))))
		return error_no_memory();

	struct code_range range = { process->layout, mmap.start, mmap.size };
	struct code_range *known =
		&sideband->code_ranges[XXH3_64bits(&range, sizeof(range)) % CODE_RANGES_KEPT];
	if (memcmp(known, &range, sizeof(range)) == 0)
		return NULL;
	*known = range;
	return pass_wanted(&sideband->inlet, rec);
}

/* A task's last waits come after its exit record, so it is its totals that end its membership. */
static struct error *take_wire(struct sideband_filter *sideband, const struct record *rec)
{
	const struct wire_record *wire = wire_of(rec);

	if (wire->kind == WIRE_TOTALS) {
		remove_thread(sideband, wire->tid);
	} else {
		TRY(admit(sideband, wire->pid, wire->tid, rec->time));
		if (wire->kind == WIRE_WAKER && wire->waker.flags & WIRE_WAKER_RECORDED)
			TRY(admit(sideband, wire->waker.pid, wire->waker.tid, rec->time));
	}
	return tool_pass(&sideband->tool, rec);
}

static struct error *sideband_filter_record(struct tool *self, const struct record *rec)
{
	struct sideband_filter *sideband = container_of(self, struct sideband_filter, tool);
	struct cursor body = record_body(rec);
	uint32_t pid = cursor_u32(&body);

	switch (rec->type) {
	case RECORD_WIRE:
		return take_wire(sideband, rec);
	case PERF_RECORD_FORK:
		TRY(take_fork(sideband, rec));
		break;
	case PERF_RECORD_COMM:
		TRY(take_comm(sideband, rec));
		break;
	case PERF_RECORD_MMAP2:
		TRY(take_mmap(sideband, rec));
		break;
	case PERF_RECORD_EXIT:
		if (find_member(sideband, pid))
			TRY(tool_pass(self, rec));
		break;
	default:
		return tool_pass(self, rec);
	}

	/*
	 * A runtime must hear of its process while that can still be read, and a JIT's map may soon
	 * be removed. Only a process with threads, or with code of its own making, can be either.
	 */
	const struct member *process = find_member(sideband, pid);
	if (process && (process->thread_count > 1 || process->makes_code))
		return pass_mark(self->delegate, RECORD_URGENT, 0, 0);
	return NULL;
}

struct error *sideband_filter_add_running(struct sideband_filter *sideband)
{
	const struct target *target = sideband->options.target;
	AUTO_ARRAY id_list everyone = { 0 };
	struct proc_task task;

	if (sideband->everyone)
		TRY(proc_list_processes(&everyone));
	ARRAY_FOR_EACH(pid, everyone)
		if (is_anyone(sideband, *pid))
			TRY(admit_process(sideband, *pid, 0));
	ARRAY_FOR_EACH(pid, target->pids)
		TRY(admit_process(sideband, *pid, 0));
	ARRAY_FOR_EACH(tid, target->tids)
		if (proc_read_task(*tid, &task))
			TRY(admit(sideband, task.pid, *tid, 0));
	proc_reader_rest(&sideband->reader);
	sideband->reader.patience_ns = PATIENCE_NS;
	return NULL;
}

static void sideband_filter_destroy(struct tool *self)
{
	struct sideband_filter *sideband = container_of(self, struct sideband_filter, tool);

	proc_reader_rest(&sideband->reader);
	free(sideband->code_ranges);
	table_release(&sideband->threads);
	table_release(&sideband->processes);
	buffer_release(&sideband->copy);
	tool_destroy(self->delegate);
	free(sideband);
}

struct error *sideband_filter_tool_push(struct tool **chain,
					const struct sideband_filter_options *options,
					struct sideband_filter **out)
{
	struct sideband_filter *sideband = malloc(sizeof(*sideband));
	if (!sideband)
		return error_no_memory();

	*sideband = (struct sideband_filter){
		.tool = { sideband_filter_record, tool_finish_delegate, sideband_filter_destroy,
			  NULL },
		.inlet.record = pass_wanted,
		.options = *options,
		.everyone = target_is_everyone(options->target),
		.has_command = options->command_pid,
		.reader.patience_ns = PATIENCE_AT_START_NS,
		.own_pid = getpid(),
	};
	tool_push(chain, &sideband->tool);
	*out = sideband;
	return NULL;
}
