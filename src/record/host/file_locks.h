/* Who holds a lock on a file. */
#pragma once

#include <stdint.h>

#include "base/array.h"

/* Zeroed is empty. Reading the kernel's list stops all locking for a moment, so it is kept. */
struct file_locks {
	uint64_t read_ns;
	ARRAY(struct held_lock) held;
};

/*
 * The one process, but for the waiter, that had any at some time after since_ns; or 0. device is in
 * the kernel's encoding.
 */
uint32_t file_locks_holder(struct file_locks *locks, uint32_t device, uint64_t inode,
			   uint32_t waiter, uint64_t since_ns);
void file_locks_release(struct file_locks *locks);
