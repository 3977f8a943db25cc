#include "profile/build/thread_table.h"

#include "profile/store.h"

void thread_table_release(struct thread_table *thread_table)
{
	table_release(&thread_table->threads);
	table_release(&thread_table->processes);
}

struct profile_thread *thread_table_find(struct thread_table *thread_table, uint32_t tid)
{
	struct profile_thread **thread = table_find(&thread_table->threads, &tid, sizeof(tid));

	return thread ? *thread : NULL;
}

static bool take_name(struct thread_table *thread_table, struct profile_thread *thread)
{
	const struct thread *known = machine_find_thread(thread_table->machine, thread->tid);
	char number[16];
	const char *comm = number;

	if (known && known->comm[0])
		comm = known->comm;
	else if (!thread->tid)
		comm = "swapper";
	else
		snprintf(number, sizeof(number), ":%d", (int32_t)thread->tid);
	thread->comm = store_string(thread_table->profile, comm);
	return thread->comm != NULL;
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

/* Takes the tid over from any earlier thread. */
static struct profile_thread *add_thread(struct thread_table *thread_table, uint32_t pid,
					 uint32_t tid, bool born)
{
	struct profile_thread *thread = new_thread(thread_table, pid, tid, born);

	if (!thread || !take_name(thread_table, thread))
		return NULL;
	judge_process(thread_table, thread->process);

	struct profile_thread **latest =
		table_intern(&thread_table->threads, &tid, sizeof(tid), sizeof(*latest), NULL);
	if (!latest)
		return NULL;
	*latest = thread;
	return thread;
}

struct profile_thread *thread_table_intern(struct thread_table *thread_table, uint32_t pid,
					   uint32_t tid)
{
	struct profile_thread *thread = thread_table_find(thread_table, tid);

	return thread && thread->pid == pid ? thread : add_thread(thread_table, pid, tid, false);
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
	const struct profile_thread *parent = thread_table_find(thread_table, fields.parent_tid);
	struct profile_thread *child =
		born ? add_thread(thread_table, fields.pid, fields.tid, true)
		     : thread_table_intern(thread_table, fields.pid, fields.tid);
	if (!child)
		return error_no_memory();
	if (parent && parent->index < child->index)
		child->parent = parent;
	if (born) {
		child->forked = true;
		child->begin_ns = rec->time ?: fields.time;
	}
	if (fields.pid != fields.tid)
		return NULL;
	return adopt(thread_table, child->process,
		     thread_table_process(thread_table, fields.parent_pid), born);
}

static struct error *on_exit_record(struct thread_table *thread_table, const struct record *rec)
{
	struct task_fields fields;
	TRY(task_parse(rec, &fields));

	struct profile_thread *thread = thread_table_find(thread_table, fields.tid);
	if (thread) {
		thread->exited = true;
		thread->end_ns = rec->time ?: fields.time;
	}
	return NULL;
}

static struct error *on_comm(struct thread_table *thread_table, const struct record *rec)
{
	struct comm_fields fields;
	TRY(comm_parse(rec, &fields));

	struct profile_thread *thread = thread_table_intern(thread_table, fields.pid, fields.tid);
	struct former_name former = { thread ? thread->comm : NULL, rec->time };
	if (!thread || !take_name(thread_table, thread))
		return error_no_memory();
	if (former.comm != thread->comm && !ARRAY_PUSH(thread->former_names, former))
		return error_no_memory();
	if (!fields.exec)
		return NULL;
	/* The command's time counts from its exec: before that it waits for the recorder. */
	if (thread->pid == thread_table->source->command_pid &&
	    !TAKE_LEAVING(thread_table->command_ran_exec, true))
		thread->begin_ns = rec->time;
	thread->exited = false; /* where another thread has taken the leader's place */

	/* The old label is wrong from here on, even if the new one was lost. */
	struct profile_process *process = thread->process;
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
	struct profile_thread *thread =
		thread_table_intern(thread_table, note->thread.pid, note->thread.tid);

	if (!thread)
		return error_no_memory();
	thread->exact.known = true;
	thread->exact.waits = note->thread.waits;
	thread->exact.off_cpu_ns = note->thread.off_cpu_ns;
	thread->exact.runqueue_ns = note->thread.runqueue_ns;
	thread->exact.cpu_ns = note->thread.cpu_ns;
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

void thread_table_finish(struct thread_table *thread_table)
{
	const struct stream_info *info = thread_table->info;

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
