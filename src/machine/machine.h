/* Which thread had which mapping of which file, at this point of the stream. */
#pragma once

#include "machine/address_space.h"

/* Valid until the machine's next record; keep the pid or the image instead. */
struct process {
	uint32_t pid;
	uint64_t image; /* unique in the machine; new at each fork and exec */
	uint64_t mappings_made;
	const struct file *program; /* the first whose code it mapped */
	bool marked;		    /* for the machine's owner to set; no fork inherits it */
};

/* Kept for a while after its exit, since a dying task still waits and wakes. */
struct thread {
	uint32_t tid;
	struct process *process;
	char comm[64]; /* a runtime may give a longer name than the kernel keeps */
	bool exited;
};

struct machine;

struct error *machine_new(struct machine **out);
void machine_free(struct machine *machine);
/* Takes in a record of any type. */
struct error *machine_update(struct machine *machine, const struct record *rec);

/* These give NULL where the stream has not told of one. */
struct thread *machine_find_thread(struct machine *machine, uint32_t tid);
struct process *machine_find_process(struct machine *machine, uint32_t pid);
/* process may be NULL. */
const struct mapping *machine_find_mapping(struct machine *machine, struct process *process,
					   unsigned cpumode, uint64_t address);
/* The same where the pid may be that of a guest, of which there is no process. */
const struct mapping *machine_find_mapping_of(struct machine *machine, struct process *process,
					      uint32_t pid, unsigned cpumode, uint64_t address);
/* One of the process's mappings of the file, or NULL. */
const struct mapping *process_find_file(const struct process *process, const struct file *file);
/* The last of its mappings to start below the address, or NULL. */
const struct mapping *process_mapping_below(const struct process *process, uint64_t address);
/*
 * Marks a mapping as machine_find_mapping_of found it: in this process, and in those that it forks
 * from now on. This is a change to the machine, as a record is.
 */
struct error *machine_mark_mapping(struct machine *machine, uint32_t pid,
				   const struct mapping *mapping);
/* The file that an mmap record names. */
struct error *machine_intern_file(struct machine *machine, const struct mmap_fields *mmap,
				  struct file **out);

const char *machine_arch(const struct machine *machine);

/* Gives the chain the records from which another machine would learn of the live process. */
struct error *machine_describe_process(struct machine *machine, struct process *process,
				       const struct event *event, const struct sample_id *who,
				       struct tool *chain);
/*
 * The same for all that is known: build ids, the kernel and its modules, and every process and
 * thread that is live or has only just exited. The chain must not update this machine.
 */
struct error *machine_describe(struct machine *machine, const struct event *event,
			       const struct sample_id *who, struct tool *chain);
/* Gives the chain the fork and the name, unless that is NULL, of a thread that already runs. */
struct error *thread_describe(const struct event *event, const struct sample_id *who,
			      uint32_t parent_pid, const char *comm, struct tool *chain);
/* The fields of a record that would make the mapping. A kernel's path lacks its symbol. */
struct mmap_fields mapping_fields(const struct mapping *mapping, uint32_t pid);
/* Gives the chain such a record: a PERF_RECORD_MMAP2, unless it is the kernel's and has no id. */
struct error *mapping_describe(const struct mapping *mapping, const struct mmap_fields *fields,
			       const struct event *event, const struct sample_id *who,
			       struct tool *chain);

DEFINE_CLEANUP(struct machine *, machine_free)
