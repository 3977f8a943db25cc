/* What /proc says of tasks. Any of them may exit at any moment, and that is no error. */
#pragma once

#include "perfdata/sideband.h"
#include "record/host/target.h"

struct proc_task {
	uint32_t pid, parent_pid;
	bool thread_ended, process_ended;
};

bool proc_read_task(uint32_t tid, struct proc_task *out);
bool proc_is_gone(uint32_t tid);
/* False where the task is gone. */
bool proc_read_comm(uint32_t tid, char comm[static 17]);

struct error *proc_list_processes(id_list *pids);
struct error *proc_list_threads(uint32_t pid, id_list *tids);

/* For files such as "maps", whose reader hangs with a task that hangs. Set the first field. */
struct proc_reader {
	uint64_t patience_ns;
	uint64_t given_up; /* how many files */
	struct errands *errands;
};

/* Fills the empty buffer, and leaves it so where the task is gone or the read is given up. */
struct error *proc_read(struct proc_reader *reader, uint32_t tid, const char *name,
			struct buffer *out);
/* Ends its thread, until the next read. */
void proc_reader_rest(struct proc_reader *reader);

/* Visits the executable mappings of a task. pid and tid are left for the caller to fill. */
typedef struct error *proc_mapping_visitor(void *context, struct mmap_fields *mapping);
struct error *proc_visit_mappings(struct proc_reader *reader, uint32_t tid,
				  proc_mapping_visitor *visit, void *context);

/* False where /proc belongs to another pid namespace, as after `unshare --pid` alone. */
bool proc_is_ours(void);
/* What this process's CLOCK_MONOTONIC is ahead of the kernel's by, in a time namespace. */
int64_t proc_clock_offset_ns(void);
