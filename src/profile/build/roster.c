#include "profile/build/roster.h"

#include "profile/store.h"

#define MAX_GENERATIONS 64
#define MAX_FORMER_NAMES 16
#define FIRST_PRUNE 16384

void roster_release(struct roster *roster)
{
	table_release(&roster->tasks);
}

struct task *roster_find(struct roster *roster, uint32_t tid)
{
	return table_find(&roster->tasks, &tid, sizeof(tid));
}

static bool rename_task(struct roster *roster, struct task *task)
{
	const struct thread *thread = machine_find_thread(roster->machine, task->tid);
	char number[16];
	const char *comm = number;

	if (store_is_full(roster->profile))
		comm = task->comm ? NULL : "[others]";
	else if (thread && thread->comm[0])
		comm = thread->comm;
	else if (!task->tid)
		comm = "swapper";
	else
		snprintf(number, sizeof(number), ":%d", (int32_t)task->tid);
	if (comm)
		task->comm = store_string(roster->profile, comm);
	task->thread->comm = task->comm;
	return task->comm != NULL;
}

static struct profile_thread *new_thread(struct roster *roster, uint32_t pid, uint32_t tid)
{
	struct profile *profile = roster->profile;

	if (profile->store->brief)
		return &roster->nobody;

	AUTO_FREE struct profile_thread *thread = malloc(sizeof(*thread));
	if (!thread)
		return NULL;
	*thread = (struct profile_thread){
		.source = roster->source, .pid = pid, .tid = tid, .index = profile->threads.count
	};
	return ARRAY_PUSH(profile->threads, thread) ? TAKE(thread) : NULL;
}

/* Takes the tid over from any earlier task. */
static struct task *add_task(struct roster *roster, uint32_t pid, uint32_t tid)
{
	const struct task *leader = pid != tid ? roster_find(roster, pid) : NULL;
	struct task model = {
		.thread = new_thread(roster, pid, tid),
		.pid = pid,
		.tid = tid,
		.parent_pid = leader ? leader->parent_pid : 0,
		.of_command = leader && leader->of_command,
	};

	if (!model.thread || !rename_task(roster, &model))
		return NULL;

	struct task *task = table_intern(&roster->tasks, &tid, sizeof(tid), sizeof(*task), NULL);
	if (task)
		*task = model;
	return task;
}

static void recognise_command(struct roster *roster, struct task *task)
{
	if (!roster->command_recorded && task->pid && task->pid == roster->source->command_pid)
		task->of_command = roster->command_recorded = true;
	task->thread->bystander = !task->of_command;
}

struct task *roster_intern(struct roster *roster, uint32_t pid, uint32_t tid)
{
	struct task *task = roster_find(roster, tid);

	if (!task || task->pid != pid)
		task = add_task(roster, pid, tid);
	if (task)
		recognise_command(roster, task);
	return task;
}

static void prune(struct roster *roster)
{
	if (table_count(&roster->tasks) < MAX(roster->prune_at, FIRST_PRUNE))
		return;
	TABLE_FOR_EACH(struct task, task, &roster->tasks)
		if (!machine_find_thread(roster->machine, task->tid))
			table_remove(&roster->tasks, task);
	roster->prune_at = 2 * table_count(&roster->tasks);
}

static struct error *on_fork(struct roster *roster, const struct record *rec)
{
	struct task_fields fields;
	TRY(task_parse(rec, &fields));

	bool born = !fields.made_up && (rec->time || fields.time);
	prune(roster);

	const struct task *found = roster_find(roster, fields.parent_tid);
	struct task parent = found ? *found : (struct task){ 0 };
	struct task *child = born ? add_task(roster, fields.pid, fields.tid)
				  : roster_intern(roster, fields.pid, fields.tid);
	if (!child)
		return error_no_memory();
	if (fields.pid == fields.tid)
		child->parent_pid = fields.parent_pid;
	child->of_command |= parent.of_command;
	recognise_command(roster, child);
	/* Parents come first in the profile, so no file can make a circle of them. */
	if (parent.thread && parent.thread->index < child->thread->index)
		child->thread->parent = parent.thread;
	if (born) {
		child->thread->forked = true;
		child->thread->begin_ns = rec->time ?: fields.time;
	}
	return NULL;
}

static struct error *on_exit_record(struct roster *roster, const struct record *rec)
{
	struct task_fields fields;
	TRY(task_parse(rec, &fields));

	struct task *task = roster_find(roster, fields.tid);
	if (task) {
		task->thread->exited = true;
		task->thread->end_ns = rec->time ?: fields.time;
	}
	return NULL;
}

static struct error *on_comm(struct roster *roster, const struct record *rec)
{
	struct comm_fields fields;
	TRY(comm_parse(rec, &fields));

	struct task *task = roster_intern(roster, fields.pid, fields.tid);
	struct former_name former = { task ? task->comm : NULL, rec->time };
	if (!task || !rename_task(roster, task))
		return error_no_memory();
	if (former.comm != task->comm && task->thread != &roster->nobody &&
	    task->thread->former_names.count < MAX_FORMER_NAMES &&
	    !ARRAY_PUSH(task->thread->former_names, former))
		return error_no_memory();
	if (!fields.exec)
		return NULL;
	/* The command's time counts from its exec: before that it waits for the recorder. */
	if (!task->ran_exec && task->pid == roster->source->command_pid)
		task->thread->begin_ns = rec->time;
	task->ran_exec = true;
	task->thread->exited = false; /* where another thread has taken the leader's place */
	return NULL;
}

/* Among the tasks that came before the note that says which is the command. */
static void find_command(struct roster *roster)
{
	uint32_t pid = roster->source->command_pid;

	TABLE_FOR_EACH(struct task, task, &roster->tasks) {
		task->of_command = pid && (task->pid == pid || roster_descends(roster, task, pid));
		recognise_command(roster, task);
	}
}

static struct error *on_thread_note(struct roster *roster, const struct note *note)
{
	const struct task *task = roster_intern(roster, note->thread.pid, note->thread.tid);

	if (!task)
		return error_no_memory();
	task->thread->exact.known = true;
	task->thread->exact.waits = note->thread.waits;
	task->thread->exact.off_cpu_ns = note->thread.off_cpu_ns;
	task->thread->exact.runqueue_ns = note->thread.runqueue_ns;
	task->thread->exact.cpu_ns = note->thread.cpu_ns;
	return NULL;
}

struct error *roster_update(struct roster *roster, const struct record *rec)
{
	struct note note;

	if (note_parse(rec, &note)) {
		if (note.kind == NOTE_BEGIN)
			find_command(roster);
		return note.kind == NOTE_THREAD ? on_thread_note(roster, &note) : NULL;
	}
	switch (rec->type) {
	case PERF_RECORD_FORK:
		return on_fork(roster, rec);
	case PERF_RECORD_EXIT:
		return on_exit_record(roster, rec);
	case PERF_RECORD_COMM:
		return on_comm(roster, rec);
	default:
		return NULL;
	}
}

void roster_finish(struct roster *roster, const struct ledger *ledger)
{
	/* A command that the filters left out, as in `-G CGROUP -- sleep 5`, sets nobody apart. */
	for (size_t i = roster->first_wait; i < roster->profile->waits.count; i++)
		roster->profile->waits.items[i]->bystander &= roster->command_recorded;
	ARRAY_FOR_EACH(entry, roster->profile->threads) {
		struct profile_thread *thread = *entry;

		if (thread->source != roster->source)
			continue;
		thread->bystander &= roster->command_recorded;
		ARRAY_FOR_EACH(name, thread->former_names)
			name->until_ns = ledger_elapsed(ledger, name->until_ns);
		thread->begin_ns = ledger_elapsed(ledger, thread->begin_ns);
		thread->end_ns =
			ledger_elapsed(ledger, thread->exited ? thread->end_ns : ledger->last_ns);
		thread->end_ns = MAX(thread->end_ns, thread->begin_ns);
	}
}

bool roster_descends(struct roster *roster, const struct task *task, uint32_t ancestor_pid)
{
	for (int i = 0; task && task->parent_pid && i < MAX_GENERATIONS; i++) {
		if (task->parent_pid == ancestor_pid)
			return true;
		task = roster_find(roster, task->parent_pid);
	}
	return false;
}

bool roster_is_bystander(const struct roster *roster, const struct task *task)
{
	return roster->source->command_pid && !task->of_command;
}
