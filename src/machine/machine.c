#include <sys/mman.h>

#include "base/units.h"
#include "machine/state.h"
#include "perfdata/feature.h"

#define EXITED_THREADS_KEPT 8192
#define DEFAULT_GUEST_PID 0
#define HUGE_PAGE_SIZE (2 * MIB)

struct error *machine_new(struct machine **out)
{
	struct machine *machine = calloc(1, sizeof(*machine));

	if (!machine)
		return error_no_memory();
	TAILQ_INIT(&machine->exited);
	*out = machine;
	return NULL;
}

struct thread *machine_find_thread(struct machine *machine, uint32_t tid)
{
	if (!machine->last_thread || machine->last_thread->thread.tid != tid)
		machine->last_thread = table_find(&machine->threads, &tid, sizeof(tid));
	return machine->last_thread ? &machine->last_thread->thread : NULL;
}

struct process *machine_find_process(struct machine *machine, uint32_t pid)
{
	if (!machine->last_process || machine->last_process->process.pid != pid) {
		struct process_state **found = table_find(&machine->processes, &pid, sizeof(pid));

		machine->last_process = found ? *found : NULL;
	}
	return machine->last_process ? &machine->last_process->process : NULL;
}

static void free_process(struct machine *machine, struct process_state *process)
{
	uint32_t pid = process->process.pid;
	struct process_state **latest = table_find(&machine->processes, &pid, sizeof(pid));

	if (latest && *latest == process)
		table_remove(&machine->processes, latest);
	machine->last_process = NULL;
	address_space_drop(process->space);
	free(process);
}

static void mark_live(struct machine *machine, struct thread_state *thread)
{
	if (!thread->thread.exited)
		return;
	thread->thread.exited = false;
	TAILQ_REMOVE(&machine->exited, thread, exited_link);
	machine->exited_count--;
}

static void mark_exited(struct machine *machine, struct thread_state *thread, uint64_t time)
{
	if (thread->thread.exited)
		return;
	thread->thread.exited = true;
	thread->exit_time = time;
	TAILQ_INSERT_TAIL(&machine->exited, thread, exited_link);
	machine->exited_count++;
}

static void mark_all_exited(struct machine *machine, struct process_state *process, uint64_t time)
{
	for (struct thread_state *thread = LIST_FIRST(&process->threads); thread;
	     thread = LIST_NEXT(thread, sibling))
		mark_exited(machine, thread, time);
}

static void forget_thread(struct machine *machine, struct thread_state *thread)
{
	struct process_state *process = process_state(thread->thread.process);

	mark_live(machine, thread);
	LIST_REMOVE(thread, sibling);
	table_remove(&machine->threads, thread);
	machine->last_thread = NULL;
	if (LIST_EMPTY(&process->threads))
		free_process(machine, process);
}

void machine_free(struct machine *machine)
{
	if (!machine)
		return;
	TABLE_FOR_EACH(struct thread_state, thread, &machine->threads)
		forget_thread(machine, thread);
	TABLE_FOR_EACH(space_pointer, space, &machine->guests)
		address_space_drop(*space);
	table_release(&machine->guests);
	address_space_drop(machine->kernel);
	file_set_release(&machine->files);
	free(machine);
}

/* Takes the pid over from any earlier process. */
static struct process_state *add_process(struct machine *machine, uint32_t pid)
{
	AUTO_FREE struct process_state *process = calloc(1, sizeof(*process));
	struct process_state **latest =
		process ? table_intern(&machine->processes, &pid, sizeof(pid), sizeof(void *), NULL)
			: NULL;

	if (!latest)
		return NULL;
	if (*latest)
		mark_all_exited(machine, *latest, 0);
	process->process = (struct process){ .pid = pid, .image = ++machine->last_image };
	*latest = machine->last_process = process;
	return TAKE(process);
}

/* Takes the tid over from any earlier thread. NULL where memory ran out. */
static struct thread_state *add_thread(struct machine *machine, uint32_t pid, uint32_t tid,
				       bool new_process)
{
	struct thread_state *thread = table_find(&machine->threads, &tid, sizeof(tid));

	if (thread)
		forget_thread(machine, thread);

	struct process *known = new_process ? NULL : machine_find_process(machine, pid);
	struct process_state *process = known ? process_state(known) : add_process(machine, pid);
	if (!process)
		return NULL;

	thread = table_intern(&machine->threads, &tid, sizeof(tid), sizeof(*thread), NULL);
	if (!thread) {
		if (!known)
			free_process(machine, process);
		return NULL;
	}
	thread->thread = (struct thread){ .tid = tid, .process = &process->process };
	LIST_INSERT_HEAD(&process->threads, thread, sibling);
	return thread;
}

static struct thread_state *intern_thread(struct machine *machine, uint32_t pid, uint32_t tid)
{
	struct thread *thread = machine_find_thread(machine, tid);

	if (thread && thread->process == machine_find_process(machine, pid))
		return container_of(thread, struct thread_state, thread);
	return add_thread(machine, pid, tid, false);
}

static struct error *on_fork(struct machine *machine, const struct record *rec)
{
	struct task_fields task;
	TRY(task_parse(rec, &task));

	const struct thread *known = machine_find_thread(machine, task.tid);
	if (task.made_up && known && !known->exited && known->process->pid == task.pid)
		return NULL;

	/* Copied first: in a damaged stream, the child may displace its own parent. */
	const struct thread *found = machine_find_thread(machine, task.parent_tid);
	struct thread parent = found ? *found : (struct thread){ 0 };
	bool forked = task.pid == task.tid && !(task.made_up && !known);
	struct thread_state *child = add_thread(machine, task.pid, task.tid, forked);
	if (!child)
		return error_no_memory();
	memcpy(child->thread.comm, parent.comm, sizeof(parent.comm));
	if (task.pid != task.tid)
		return NULL;

	struct process_state *process = process_state(child->thread.process);
	struct process *source = machine_find_process(machine, task.parent_pid);
	process->parent_pid = task.parent_pid;
	if (source && !task.made_up) {
		process->space = address_space_share(process_state(source)->space);
		process->process.program = source->program;
	}
	return NULL;
}

static struct error *on_exit_record(struct machine *machine, const struct record *rec)
{
	struct task_fields task;
	TRY(task_parse(rec, &task));

	struct thread_state *thread = table_find(&machine->threads, &task.tid, sizeof(task.tid));
	if (thread)
		mark_exited(machine, thread, rec->time);
	while (machine->exited_count > EXITED_THREADS_KEPT)
		forget_thread(machine, TAILQ_FIRST(&machine->exited));
	return NULL;
}

static struct error *on_comm(struct machine *machine, const struct record *rec)
{
	struct comm_fields comm;
	TRY(comm_parse(rec, &comm));

	struct thread_state *thread = intern_thread(machine, comm.pid, comm.tid);
	if (!thread)
		return error_no_memory();
	snprintf(thread->thread.comm, sizeof(thread->thread.comm), "%s", comm.comm);
	if (!comm.exec)
		return NULL;

	/* Whichever thread called exec goes on under the leader's tid, and its own never exits. */
	struct process_state *process = process_state(thread->thread.process);
	mark_all_exited(machine, process, rec->time);
	mark_live(machine, thread);
	address_space_drop(TAKE(process->space));
	process->process.program = NULL;
	process->process.image = ++machine->last_image;
	return NULL;
}

static struct address_space **space_for(struct machine *machine, const struct mmap_fields *mmap)
{
	if (mmap->cpumode == PERF_RECORD_MISC_KERNEL)
		return &machine->kernel;
	if (cpumode_is_guest(mmap->cpumode)) {
		struct guest_key key = { mmap->pid, mmap->cpumode };

		return table_intern(&machine->guests, &key, sizeof(key), sizeof(void *), NULL);
	}

	struct process *process = machine_find_process(machine, mmap->pid);
	if (!process) {
		struct thread_state *leader = add_thread(machine, mmap->pid, mmap->pid, true);

		process = leader ? leader->thread.process : NULL;
	}
	return process ? &process_state(process)->space : NULL;
}

/*
 * To get huge pages, a program copies its code to anonymous memory at the same address. No record
 * tells of an unmapping, so a JIT may as well have come where a library was. But the program itself
 * is never unloaded, and a JIT does not take whole huge pages from the middle of a library's place.
 */
static bool is_copy_of(const struct process *process, const struct mapping *anonymous,
		       const struct mapping *old)
{
	if (old->file->kind != FILE_REGULAR || !(old->prot & PROT_EXEC))
		return false;
	return old->file == process->program ||
	       (anonymous->start >= old->start && anonymous->end <= old->end &&
		(anonymous->start | anonymous->end) % HUGE_PAGE_SIZE == 0);
}

static struct error *add_user_mapping(struct process_state *process, const struct mapping *mapping)
{
	const struct mapping *old = mapping->file->kind == FILE_ANONYMOUS
					    ? address_space_from(process->space, mapping->start)
					    : NULL;
	struct mapping copied = { 0 };

	if (mapping->file->kind == FILE_REGULAR && mapping->prot & PROT_EXEC)
		process->process.program = process->process.program ?: mapping->file;
	if (old && old->start < mapping->end && is_copy_of(&process->process, mapping, old))
		copied = mapping_part(old, mapping->start, mapping->end);
	TRY(address_space_insert(&process->space, mapping));
	return address_space_insert(&process->space, &copied);
}

static struct error *on_mmap(struct machine *machine, const struct record *rec)
{
	struct mmap_fields mmap;
	TRY(mmap_parse(rec, &mmap));

	struct mapping mapping = { .start = mmap.start,
				   .file_offset = mmap.file_offset,
				   .prot = mmap.prot,
				   .flags = mmap.flags };
	TRY(machine_intern_file(machine, &mmap, &mapping.file));
	/* A perf that could not see the kernel's addresses gives it no size. */
	if (__builtin_add_overflow(mmap.start, mmap.size, &mapping.end) ||
	    (!mmap.size && mapping.file->kind == FILE_KERNEL))
		mapping.end = UINT64_MAX;

	struct address_space **space = space_for(machine, &mmap);
	if (!space)
		return error_no_memory();
	if (mmap.cpumode == PERF_RECORD_MISC_KERNEL || cpumode_is_guest(mmap.cpumode))
		return address_space_insert(space, &mapping);

	struct process_state *process = container_of(space, struct process_state, space);
	process->process.mappings_made++;
	return add_user_mapping(process, &mapping);
}

static struct error *on_build_id(struct machine *machine, const struct record *rec)
{
	struct build_id_entry entry;

	TRY(build_id_entry_parse(rec, &entry));
	return file_set_add_entry(&machine->files, &entry);
}

static void on_feature(struct origin *origin, const struct record *rec)
{
	uint64_t number = feature_number(rec);
	char *field = number == FEATURE_ARCH	    ? origin->arch
		      : number == FEATURE_HOSTNAME  ? origin->hostname
		      : number == FEATURE_OSRELEASE ? origin->release
						    : NULL;

	if (field)
		snprintf(field, sizeof(origin->arch), "%s", feature_string(rec));
}

struct error *machine_update(struct machine *machine, const struct record *rec)
{
	switch (rec->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return on_mmap(machine, rec);
	case PERF_RECORD_COMM:
		return on_comm(machine, rec);
	case PERF_RECORD_FORK:
		return on_fork(machine, rec);
	case PERF_RECORD_EXIT:
		return on_exit_record(machine, rec);
	case RECORD_BUILD_ID:
		return on_build_id(machine, rec);
	case RECORD_FEATURE:
		on_feature(&machine->files.origin, rec);
		return NULL;
	default:
		return NULL;
	}
}

static const struct mapping *find_in_guest(struct machine *machine, uint32_t pid, unsigned cpumode,
					   uint64_t address)
{
	struct guest_key key = { pid, cpumode };
	struct address_space **space = table_find(&machine->guests, &key, sizeof(key));

	return space ? address_space_find(*space, address) : NULL;
}

const struct mapping *machine_find_mapping(struct machine *machine, struct process *process,
					   unsigned cpumode, uint64_t address)
{
	return machine_find_mapping_of(machine, process, process ? process->pid : DEFAULT_GUEST_PID,
				       cpumode, address);
}

const struct mapping *machine_find_mapping_of(struct machine *machine, struct process *process,
					      uint32_t pid, unsigned cpumode, uint64_t address)
{
	if (cpumode == PERF_RECORD_MISC_KERNEL)
		return address_space_find(machine->kernel, address);
	if (cpumode_is_guest(cpumode))
		return find_in_guest(machine, pid, cpumode, address)
			       ?: find_in_guest(machine, DEFAULT_GUEST_PID, cpumode, address);
	if (!process || cpumode == PERF_RECORD_MISC_HYPERVISOR)
		return NULL;
	return address_space_find(process_state(process)->space, address);
}

const struct mapping *process_find_file(const struct process *process, const struct file *file)
{
	struct address_space *space = process_state((struct process *)process)->space;

	for (const struct mapping *mapping = address_space_from(space, 0); mapping;
	     mapping = address_space_from(space, mapping->end))
		if (file->index == mapping->file->index)
			return mapping;
	return NULL;
}

const struct mapping *process_mapping_below(const struct process *process, uint64_t address)
{
	return address_space_below(process_state((struct process *)process)->space, address);
}

struct error *machine_mark_mapping(struct machine *machine, uint32_t pid,
				   const struct mapping *mapping)
{
	struct mmap_fields owner = { .pid = pid, .cpumode = mapping->file->cpumode };
	struct address_space **space = space_for(machine, &owner);
	struct mapping marked = *mapping;

	marked.marked = true;
	return space ? address_space_insert(space, &marked) : error_no_memory();
}

struct error *machine_intern_file(struct machine *machine, const struct mmap_fields *mmap,
				  struct file **out)
{
	return file_set_intern(&machine->files, mmap, out);
}

const char *machine_arch(const struct machine *machine)
{
	return machine->files.origin.arch;
}
