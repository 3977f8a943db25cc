#include "profile/build/thread_table.h"

#include "profile/store.h"

#define MAX_GENERATIONS 64
#define MAX_FORMER_NAMES 16
#define FIRST_PRUNE 16384

void thread_table_release(struct thread_table *thread_table)
{
	table_release(&thread_table->tasks);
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

	if (store_is_full(thread_table->profile))
		comm = task->comm ? NULL : "[others]";
	else if (thread && thread->comm[0])
		comm = thread->comm;
	else if (!task->tid)
		comm = "swapper";
	else
		snprintf(number, sizeof(number), ":%d", (int32_t)task->tid);
	if (comm)
		task->comm = store_string(thread_table->profile, comm);
	task->thread->comm = task->comm;
	return task->comm != NULL;
}

static struct profile_thread *new_thread(struct thread_table *thread_table, uint32_t pid,
					 uint32_t tid)
{
	struct profile *profile = thread_table->profile;

	if (profile->store->brief)
		return &thread_table->nobody;

	AUTO_FREE struct profile_thread *thread = malloc(sizeof(*thread));
	if (!thread)
		return NULL;
	*thread = (struct profile_thread){ .source = thread_table->source,
					   .pid = pid,
					   .tid = tid,
					   .index = profile->threads.count };
	return ARRAY_PUSH(profile->threads, thread) ? TAKE(thread) : NULL;
}

/* Takes the tid over from any earlier task. */
static struct task *add_task(struct thread_table *thread_table, uint32_t pid, uint32_t tid)
{
	const struct task *leader = pid != tid ? thread_table_find(thread_table, pid) : NULL;
	struct task model = {
		.thread = new_thread(thread_table, pid, tid),
		.pid = pid,
		.tid = tid,
		.parent_pid = leader ? leader->parent_pid : 0,
		.of_command = leader && leader->of_command,
	};

	if (!model.thread || !rename_task(thread_table, &model))
		return NULL;

	struct task *task =
		table_intern(&thread_table->tasks, &tid, sizeof(tid), sizeof(*task), NULL);
	if (task)
		*task = model;
	return task;
}

static void recognise_command(struct thread_table *thread_table, struct task *task)
{
	if (!thread_table->command_recorded && task->pid &&
	    task->pid == thread_table->source->command_pid)
		task->of_command = thread_table->command_recorded = true;
	task->thread->bystander = !task->of_command;
}

struct task *thread_table_intern(struct thread_table *thread_table, uint32_t pid, uint32_t tid)
{
	struct task *task = thread_table_find(thread_table, tid);

	if (!task || task->pid != pid)
		task = add_task(thread_table, pid, tid);
	if (task)
		recognise_command(thread_table, task);
	return task;
}

static void prune(struct thread_table *thread_table)
{
	if (table_count(&thread_table->tasks) < MAX(thread_table->prune_at, FIRST_PRUNE))
		return;
	TABLE_FOR_EACH(struct task, task, &thread_table->tasks)
		if (!machine_find_thread(thread_table->machine, task->tid))
			table_remove(&thread_table->tasks, task);
	thread_table->prune_at = 2 * table_count(&thread_table->tasks);
}

static struct error *on_fork(struct thread_table *thread_table, const struct record *rec)
{
	struct task_fields fields;
	TRY(task_parse(rec, &fields));

	bool born = !fields.made_up && (rec->time || fields.time);
	prune(thread_table);

	const struct task *found = thread_table_find(thread_table, fields.parent_tid);
	struct task parent = found ? *found : (struct task){ 0 };
	struct task *child = born ? add_task(thread_table, fields.pid, fields.tid)
				  : thread_table_intern(thread_table, fields.pid, fields.tid);
	if (!child)
		return error_no_memory();
	if (fields.pid == fields.tid)
		child->parent_pid = fields.parent_pid;
	child->of_command |= parent.of_command;
	recognise_command(thread_table, child);
	/* Parents come first in the profile, so no file can make a circle of them. */
	if (parent.thread && parent.thread->index < child->thread->index)
		child->thread->parent = parent.thread;
	if (born) {
		child->thread->forked = true;
		child->thread->begin_ns = rec->time ?: fields.time;
	}
	return NULL;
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
	if (former.comm != task->comm && task->thread != &thread_table->nobody &&
	    task->thread->former_names.count < MAX_FORMER_NAMES &&
	    !ARRAY_PUSH(task->thread->former_names, former))
		return error_no_memory();
	if (!fields.exec)
		return NULL;
	/* The command's time counts from its exec: before that it waits for the recorder. */
	if (!task->ran_exec && task->pid == thread_table->source->command_pid)
		task->thread->begin_ns = rec->time;
	task->ran_exec = true;
	task->thread->exited = false; /* where another thread has taken the leader's place */
	return NULL;
}

/* Among the tasks that came before the note that says which is the command. */
static void find_command(struct thread_table *thread_table)
{
	uint32_t pid = thread_table->source->command_pid;

	TABLE_FOR_EACH(struct task, task, &thread_table->tasks) {
		task->of_command =
			pid && (task->pid == pid || thread_table_descends(thread_table, task, pid));
		recognise_command(thread_table, task);
	}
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
	/* A command that the filters left out, as in `-G CGROUP -- sleep 5`, sets nobody apart. */
	for (size_t i = thread_table->first_wait; i < thread_table->profile->waits.count; i++)
		thread_table->profile->waits.items[i]->bystander &= thread_table->command_recorded;
	ARRAY_FOR_EACH(entry, thread_table->profile->threads) {
		struct profile_thread *thread = *entry;

		if (thread->source != thread_table->source)
			continue;
		thread->bystander &= thread_table->command_recorded;
		ARRAY_FOR_EACH(name, thread->former_names)
			name->until_ns = stream_info_elapsed(info, name->until_ns);
		thread->begin_ns = stream_info_elapsed(info, thread->begin_ns);
		thread->end_ns =
			stream_info_elapsed(info, thread->exited ? thread->end_ns : info->last_ns);
		thread->end_ns = MAX(thread->end_ns, thread->begin_ns);
	}
}

bool thread_table_descends(struct thread_table *thread_table, const struct task *task,
			   uint32_t ancestor_pid)
{
	for (int i = 0; task && task->parent_pid && i < MAX_GENERATIONS; i++) {
		if (task->parent_pid == ancestor_pid)
			return true;
		task = thread_table_find(thread_table, task->parent_pid);
	}
	return false;
}

bool thread_table_is_bystander(const struct thread_table *thread_table, const struct task *task)
{
	return thread_table->source->command_pid && !task->of_command;
}
