/* What the files of this folder share. */
#pragma once

#include <sys/queue.h>

#include "machine/machine.h"

struct process_state {
	struct process process;
	uint32_t parent_pid;
	struct address_space *space;
	LIST_HEAD(, thread_state) threads; /* it ends with the last of them */
};

struct thread_state {
	struct thread thread;
	uint64_t exit_time;
	LIST_ENTRY(thread_state) sibling;
	TAILQ_ENTRY(thread_state) exited_link;
};

struct guest_key {
	uint32_t pid, cpumode;
};

typedef struct address_space *space_pointer;
typedef struct process_state *process_pointer;

struct machine {
	struct file_set files;
	struct address_space *kernel;
	struct table guests;		   /* guest_key to space_pointer */
	struct table processes;		   /* pid to process_pointer: the latest with that pid */
	struct table threads;		   /* tid to struct thread_state */
	TAILQ_HEAD(, thread_state) exited; /* oldest first */
	size_t exited_count;
	uint64_t last_image;
	struct process_state *last_process;
	struct thread_state *last_thread;
};

static inline struct process_state *process_state(struct process *process)
{
	return container_of(process, struct process_state, process);
}
