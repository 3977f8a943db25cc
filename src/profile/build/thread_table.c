#include "profile/build/thread_table.h"

#include "profile/store.h"

void thread_table_release(struct thread_table *thread_table)
{
	table_release(&thread_table->tasks);
	table_release(&thread_table->processes);
}

struct task *thread_table_find(struct thread_table *thread_table, uint32_t tid)
{
	return table_find(&thread_table->tasks, &tid, sizeof(tid));
}

static bool rename_task(struct thread_table *thread_table, struct task *task)
{
	const struct thread *thread = machine_find_thread(thread_table->machine, task->tid);
	char number[16];
	const char *comm = number;

	if (thread && thread->comm[0])
		comm = thread->comm;
	else if (!task->tid)
		comm = "swapper";
	else
		snprintf(number, sizeof(number), ":%d", (int32_t)task->tid);
	task->comm = store_string(thread_table->profile, comm);
	task->thread->comm = task->comm;
	return task->comm != NULL;
}

static struct profile_process *new_process(struct thread_table *thread_table, uint32_t pid)
{
	struct profile *profile = thread_table->profile;
	AUTO_FREE struct profile_process *process = malloc(sizeof(*process));

	if (!process)
		return NULL;
	*process = (struct profile_process){ .source = thread_table->source,
					     .pid = pid,
					     .index = profile->processes.count };
	return ARRAY_PUSH(profile->processes, process) ? TAKE(process) : NULL;
}

/* `born` says that a process of this id is a new one. */
static struct profile_thread *new_thread(struct thread_table *thread_table, uint32_t pid,
					 uint32_t tid, bool born)
{
	struct profile *profile = thread_table->profile;
	struct profile_process **process =
		table_intern(&thread_table->processes, &pid, sizeof(pid), sizeof(*process), NULL);

	if (process && (!*process || (born && pid == tid)))
		*process = new_process(thread_table, pid);
	if (!process || !*process)
		return NULL;

	AUTO_FREE struct profile_thread *thread = malloc(sizeof(*thread));
	if (!thread || !ARRAY_PUSH(profile->threads, thread))
		return NULL;
	*thread = (struct profile_thread){ .source = thread_table->source,
					   .process = *process,
					   .pid = pid,
					   .tid = tid,
					   .index = profile->threads.count - 1 };
	if (!(*process)->first_thread || pid == tid)
		(*process)->first_thread = thread;
	return TAKE(thread);
}

/* The one definition of belonging to the command. Parents must be judged first. */
static void judge_process(struct thread_table *thread_table, struct profile_process *process)
{
	struct profile_source *source = thread_table->source;

	if (!source->command_process && process->pid && process->pid == source->command_pid)
		source->command_process = process;
	process->of_command = process == source->command_process ||
			      (process->parent && process->parent->of_command);
}

/* Takes the tid over from any earlier task. */
static struct task *add_task(struct thread_table *thread_table, uint32_t pid, uint32_t tid,
			     bool born)
{
	struct task model = { .thread = new_thread(thread_table, pid, tid, born),
			      .pid = pid,
			      .tid = tid };

	if (!model.thread || !rename_task(thread_table, &model))
		return NULL;
	judge_process(thread_table, model.thread->process);

	struct task *task =
		table_intern(&thread_table->tasks, &tid, sizeof(tid), sizeof(*task), NULL);
	if (task)
		*task = model;
	return task;
}

struct task *thread_table_intern(struct thread_table *thread_table, uint32_t pid, uint32_t tid)
{
	struct task *task = thread_table_find(thread_table, tid);

	return task && task->pid == pid ? task : add_task(thread_table, pid, tid, false);
}

struct profile_process *thread_table_process(struct thread_table *thread_table, uint32_t pid)
{
	struct profile_process **process = table_find(&thread_table->processes, &pid, sizeof(pid));

	return process ? *process : NULL;
}

struct error *thread_table_set_command(struct thread_table *thread_table,
				       struct profile_process *process,
				       const struct profile_command *command, uint64_t time)
{
	struct command_change change = { stream_info_elapsed(thread_table->info, time), command };
	struct command_change *last =
		process->commands.count ? &process->commands.items[process->commands.count - 1]
					: NULL;

	if (command == process->command)
		return NULL;
	process->command = command;
	/* An exec is seen a moment before its label. */
	if (last && (!last->command || last->since_ns >= change.since_ns))
		last->command = command;
	else if (!ARRAY_PUSH(process->commands, change))
		return error_no_memory();
	return NULL;
}

static struct error *adopt(struct thread_table *thread_table, struct profile_process *child,
			   const struct profile_process *parent, bool born)
{
	/* Parents come first in the profile, so no file can make a circle of them. */
	if (!parent || parent->index >= child->index)
		return NULL;
	child->parent = parent;
	judge_process(thread_table, child);
	if (!born)
		return NULL;
	child->directory = parent->directory;
	return thread_table_set_command(thread_table, child, parent->command, 0);
}

static struct error *on_fork(struct thread_table *thread_table, const struct record *rec)
{
	struct task_fields fields;
	TRY(task_parse(rec, &fields));

	bool born = !fields.made_up && (rec->time || fields.time);
	const struct task *found = thread_table_find(thread_table, fields.parent_tid);
	const struct profile_thread *parent = found ? found->thread : NULL;
	struct task *child = born ? add_task(thread_table, fields.pid, fields.tid, true)
				  : thread_table_intern(thread_table, fields.pid, fields.tid);
	if (!child)
		return error_no_memory();
	if (parent && parent->index < child->thread->index)
		child->thread->parent = parent;
	if (born) {
		child->thread->forked = true;
		child->thread->begin_ns = rec->time ?: fields.time;
	}
	if (fields.pid != fields.tid)
		return NULL;
	return adopt(thread_table, child->thread->process,
		     thread_table_process(thread_table, fields.parent_pid), born);
}

static struct error *on_exit_record(struct thread_table *thread_table, const struct record *rec)
{
	struct task_fields fields;
	TRY(task_parse(rec, &fields));

	struct task *task = thread_table_find(thread_table, fields.tid);
	if (task) {
		task->thread->exited = true;
		task->thread->end_ns = rec->time ?: fields.time;
	}
	return NULL;
}

static struct error *on_comm(struct thread_table *thread_table, const struct record *rec)
{
	struct comm_fields fields;
	TRY(comm_parse(rec, &fields));

	struct task *task = thread_table_intern(thread_table, fields.pid, fields.tid);
	struct former_name former = { task ? task->comm : NULL, rec->time };
	if (!task || !rename_task(thread_table, task))
		return error_no_memory();
	if (former.comm != task->comm && !ARRAY_PUSH(task->thread->former_names, former))
		return error_no_memory();
	if (!fields.exec)
		return NULL;
	/* The command's time counts from its exec: before that it waits for the recorder. */
	if (!task->ran_exec && task->pid == thread_table->source->command_pid)
		task->thread->begin_ns = rec->time;
	task->ran_exec = true;
	task->thread->exited = false; /* where another thread has taken the leader's place */

	/* The old label is wrong from here on, even if the new one was lost. */
	struct profile_process *process = task->thread->process;
	if (!process->command || process->commands.items[process->commands.count - 1].since_ns >=
					 stream_info_elapsed(thread_table->info, rec->time))
		return NULL;
	return thread_table_set_command(thread_table, process, NULL, rec->time);
}

/* Among the tasks that came before the note that says which is the command. */
static void find_command(struct thread_table *thread_table)
{
	ARRAY_FOR_EACH(process, thread_table->profile->processes)
		if ((*process)->source == thread_table->source)
			judge_process(thread_table, *process);
}

static struct error *on_thread_note(struct thread_table *thread_table, const struct note *note)
{
	const struct task *task =
		thread_table_intern(thread_table, note->thread.pid, note->thread.tid);

	if (!task)
		return error_no_memory();
	task->thread->exact.known = true;
	task->thread->exact.waits = note->thread.waits;
	task->thread->exact.off_cpu_ns = note->thread.off_cpu_ns;
	task->thread->exact.runqueue_ns = note->thread.runqueue_ns;
	task->thread->exact.cpu_ns = note->thread.cpu_ns;
	return NULL;
}

struct error *thread_table_update(struct thread_table *thread_table, const struct record *rec)
{
	struct note note;

	if (note_parse(rec, &note)) {
		if (note.kind == NOTE_BEGIN)
			find_command(thread_table);
		return note.kind == NOTE_THREAD ? on_thread_note(thread_table, &note) : NULL;
	}
	switch (rec->type) {
	case PERF_RECORD_FORK:
		return on_fork(thread_table, rec);
	case PERF_RECORD_EXIT:
		return on_exit_record(thread_table, rec);
	case PERF_RECORD_COMM:
		return on_comm(thread_table, rec);
	default:
		return NULL;
	}
}

void thread_table_finish(struct thread_table *thread_table, const struct stream_info *info)
{
	bool has_command = thread_table->source->command_process != NULL;

	/* A command that the filters left out, as in `-G CGROUP -- sleep 5`, sets nobody apart. */
	for (size_t i = thread_table->first_wait; i < thread_table->profile->waits.count; i++)
		thread_table->profile->waits.items[i]->bystander &= has_command;
	ARRAY_FOR_EACH(process, thread_table->profile->processes) {
		if ((*process)->source != thread_table->source)
			continue;
		(*process)->begin_ns = UINT64_MAX;
		(*process)->exited = true;
	}
	ARRAY_FOR_EACH(entry, thread_table->profile->threads) {
		struct profile_thread *thread = *entry;

		if (thread->source != thread_table->source)
			continue;
		ARRAY_FOR_EACH(name, thread->former_names)
			name->until_ns = stream_info_elapsed(info, name->until_ns);
		thread->begin_ns = stream_info_elapsed(info, thread->begin_ns);
		thread->end_ns =
			stream_info_elapsed(info, thread->exited ? thread->end_ns : info->last_ns);
		thread->end_ns = MAX(thread->end_ns, thread->begin_ns);
		thread->process->begin_ns = MIN(thread->process->begin_ns, thread->begin_ns);
		thread->process->end_ns = MAX(thread->process->end_ns, thread->end_ns);
		thread->process->exited &= thread->exited;
	}
}

bool thread_table_is_bystander(const struct thread_table *thread_table, const struct task *task)
{
	return thread_table->source->command_pid && !task->thread->process->of_command;
}
