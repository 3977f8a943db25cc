/* Which thread had which mapping of which file, at this point of the stream. */
#pragma once

#include "perfdata/sideband.h"
#include "perfdata/tool.h"

enum file_kind {
	FILE_REGULAR,
	FILE_ANONYMOUS, /* also heap, stack and hugetlb: where JITs put code */
	FILE_VDSO,
	FILE_KERNEL,
	FILE_MODULE,
};

/* One version of one file. It lives as long as the machine, so its address identifies it. */
struct file {
	const char *path; /* without " (deleted)"; "[kernel.kallsyms]" for the kernel */
	enum file_kind kind;
	unsigned cpumode;
	struct inode_id inode;
	struct build_id id; /* as far as the stream has given one */
	size_t index;	    /* from 0 with no gaps, for other rooms' side tables */
};

/* Valid until the machine's next record. */
struct mapping {
	uint64_t start, end;
	uint64_t file_offset; /* for the kernel, the address of the symbol that its record names */
	struct file *file;
};

struct process {
	uint32_t pid;
	uint64_t image; /* unique in the machine; new at each fork and exec */
};

/* Kept for a while after its exit, since a dying task still waits and wakes. */
struct thread {
	uint32_t tid;
	struct process *process;
	char comm[17];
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

/* From the feature section, as uname names it; "" until then. */
const char *machine_arch(const struct machine *machine);

/* Gives the chain the records from which another machine would learn of the live process. */
struct error *machine_describe_process(struct machine *machine, struct process *process,
				       const struct event *event, const struct sample_id *who,
				       struct tool *chain);

DEFINE_CLEANUP(struct machine *, machine_free)
