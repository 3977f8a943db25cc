/* Turns a machine back into records. */
#include "base/units.h"
#include "machine/state.h"

/* A task's last waits come this soon after its exit record. */
#define JUST_EXITED_NS NS_PER_S

struct describer {
	const struct event *event;
	struct sample_id who;
	struct tool *chain;
};

struct mmap_fields mapping_fields(const struct mapping *mapping, uint32_t pid)
{
	const struct file *file = mapping->file;

	if (cpumode_is_kernel(file->cpumode))
		pid = (uint32_t)file->machine_pid;
	return (struct mmap_fields){
		.pid = pid,
		.tid = cpumode_is_kernel(file->cpumode) ? 0 : pid,
		.start = mapping->start,
		.size = mapping->end - mapping->start,
		.file_offset = mapping->file_offset,
		.inode = file->inode,
		.id = file->id_in_mapping ? file->id : (struct build_id){ 0 },
		.prot = mapping->prot,
		.flags = mapping->flags,
		.cpumode = file->cpumode,
		.path = file->path,
	};
}

struct error *mapping_describe(const struct mapping *mapping, const struct mmap_fields *fields,
			       const struct event *event, const struct sample_id *who,
			       struct tool *chain)
{
	AUTO_BUFFER struct buffer scratch = { 0 };
	AUTO_BUFFER struct buffer path = { 0 };
	bool plain = cpumode_is_kernel(fields->cpumode) && !fields->id.size;
	struct mmap_fields named = *fields;
	struct record rec;

	buffer_printf(&path, "%s%s", fields->path,
		      mapping->file->renamed ? OTHER_FILE_SUFFIX : mapping->file->reference_symbol);
	named.path = buffer_string(&path);
	TRY(buffer_check(&path));
	TRY(mmap_build(&scratch, event, plain ? PERF_RECORD_MMAP : PERF_RECORD_MMAP2, &named, who,
		       &rec));
	return chain->record(chain, &rec);
}

static struct error *describe_space(struct describer *describer, struct address_space *space,
				    uint32_t pid)
{
	for (const struct mapping *mapping = address_space_from(space, 0); mapping;
	     mapping = address_space_from(space, mapping->end)) {
		struct mmap_fields fields = mapping_fields(mapping, pid);

		describer->who.pid = fields.pid;
		describer->who.tid = fields.tid;
		TRY(mapping_describe(mapping, &fields, describer->event, &describer->who,
				     describer->chain));
	}
	return NULL;
}

struct error *thread_describe(const struct event *event, const struct sample_id *who,
			      uint32_t parent_pid, const char *comm, struct tool *chain)
{
	AUTO_BUFFER struct buffer scratch = { 0 };
	uint32_t parent = who->tid == who->pid ? parent_pid : who->pid;
	struct task_fields task = { .pid = who->pid,
				    .tid = who->tid,
				    .parent_pid = parent,
				    .parent_tid = parent,
				    .time = who->time,
				    .made_up = true };
	struct comm_fields name = { .pid = who->pid, .tid = who->tid, .comm = comm };
	struct record rec;

	TRY(task_build(&scratch, event, PERF_RECORD_FORK, &task, who, &rec));
	TRY(chain->record(chain, &rec));
	if (!comm)
		return NULL;
	TRY(comm_build(&scratch, event, &name, who, &rec));
	return chain->record(chain, &rec);
}

static struct error *describe_thread(struct describer *describer, const struct thread *thread)
{
	describer->who.pid = thread->process->pid;
	describer->who.tid = thread->tid;
	return thread_describe(describer->event, &describer->who,
			       process_state(thread->process)->parent_pid,
			       thread->comm[0] ? thread->comm : NULL, describer->chain);
}

static bool matters(const struct describer *describer, const struct thread_state *thread)
{
	return !thread->thread.exited ||
	       (thread->exit_time && thread->exit_time + JUST_EXITED_NS > describer->who.time);
}

static struct error *describe_process(struct describer *describer, struct machine *machine,
				      struct process_state *process)
{
	const struct thread *leader = machine_find_thread(machine, process->process.pid);

	if (leader && leader->process == &process->process)
		TRY(describe_thread(describer, leader));
	for (const struct thread_state *thread = LIST_FIRST(&process->threads); thread;
	     thread = LIST_NEXT(thread, sibling))
		if (&thread->thread != leader && matters(describer, thread))
			TRY(describe_thread(describer, &thread->thread));
	return describe_space(describer, process->space, process->process.pid);
}

struct error *machine_describe_process(struct machine *machine, struct process *process,
				       const struct event *event, const struct sample_id *who,
				       struct tool *chain)
{
	struct describer describer = { .event = event, .who = *who, .chain = chain };

	return describe_process(&describer, machine, process_state(process));
}

static bool any_thread_matters(const struct describer *describer,
			       const struct process_state *process)
{
	const struct thread_state *thread = LIST_FIRST(&process->threads);

	while (thread && !matters(describer, thread))
		thread = LIST_NEXT(thread, sibling);
	return thread;
}

struct error *machine_describe(struct machine *machine, const struct event *event,
			       const struct sample_id *who, struct tool *chain)
{
	struct describer describer = { .event = event, .who = *who, .chain = chain };

	TRY(file_set_describe(&machine->files, event->swap, chain));
	TRY(describe_space(&describer, machine->kernel, UINT32_MAX));
	TABLE_FOR_EACH(space_pointer, space, &machine->guests) {
		const struct guest_key *key = table_key(space, NULL);

		TRY(describe_space(&describer, *space, key->pid));
	}
	TABLE_FOR_EACH(process_pointer, process, &machine->processes)
		if (any_thread_matters(&describer, *process))
			TRY(describe_process(&describer, machine, *process));
	return NULL;
}
