#include "record/host/file_locks.h"

#include <inttypes.h>

#include "base/units.h"

#define KERNEL_MINOR_BITS 20

struct held_lock {
	uint64_t inode;
	uint32_t device, pid;
};

/* "3: FLOCK ADVISORY WRITE 412 fe:00:1835 0 EOF". A waiter's line has one word more. */
static void read_locks(struct file_locks *locks)
{
	AUTO(fclose) FILE *list = fopen("/proc/locks", "re");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	locks->read_ns = monotonic_ns();
	locks->held.count = 0;
	while (list && getline(&line, &capacity, list) > 0) {
		unsigned major, minor;
		uint64_t inode;
		int pid;

		if (sscanf(line, "%*s %*s %*s %*s %d %x:%x:%" SCNu64, &pid, &major, &minor,
			   &inode) == 4 &&
		    pid > 0 &&
		    !ARRAY_PUSH(locks->held,
				(struct held_lock){ inode, major << KERNEL_MINOR_BITS | minor,
						    (uint32_t)pid }))
			return;
	}
}

uint32_t file_locks_holder(struct file_locks *locks, uint32_t device, uint64_t inode,
			   uint32_t waiter, uint64_t since_ns)
{
	uint32_t holder = 0;

	if (locks->read_ns <= since_ns)
		read_locks(locks);
	ARRAY_FOR_EACH(lock, locks->held) {
		if (lock->device != device || lock->inode != inode || lock->pid == waiter)
			continue;
		if (holder && holder != lock->pid) /* each may have another part of it */
			return 0;
		holder = lock->pid;
	}
	return holder;
}

void file_locks_release(struct file_locks *locks)
{
	free(locks->held.items);
}
