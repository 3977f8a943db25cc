/* What the pins' two files share. */
#pragma once

#include <pthread.h>

#include "locate/errands.h"
#include "locate/pins.h"
#include "locate/roots.h"

struct pins {
	atomic_size_t users; /* the owner, and each request */
	_Atomic uint64_t new_files;
	struct cache *cache;
	uint64_t start_ns;	 /* wall clock */
	uint64_t busy_mounts[2]; /* of our root and our working directory */
	size_t max_descriptors;
	struct errands *errands; /* NULL until pins_defer */

	/* Is never held across a call that a stalled file system could hold up. */
	pthread_mutex_t lock;
	struct table table; /* inode_id to struct pin, oldest first */
	size_t descriptors;
	uint64_t copied_bytes;
	struct table devices;	  /* number to struct device */
	struct table jits;	  /* pid to struct process_facts, oldest first */
	struct table recent_jits; /* pid to struct recent_jit */
	STAILQ_HEAD(, request) requests;
	uint32_t last_ticket;
	bool notes_roots;
	uint32_t skipped_roots[1024]; /* the latest pids */
	size_t skipped_count;

	pthread_mutex_t roots_lock;
	struct roots roots;
};

static inline void unlock_scope(pthread_mutex_t **lock)
{
	pthread_mutex_unlock(*lock);
}

#define LOCK_SCOPE(lock)                                                          \
	__attribute__((cleanup(unlock_scope), unused)) pthread_mutex_t *locked_ = \
		(pthread_mutex_lock(lock), lock)

/* One attempt to get hold of a mapped file. */
struct pin_attempt {
	struct mmap_fields mmap;
	uint64_t time_ns;
	bool remote;
	_Atomic uint64_t *patience_ns; /* is raised for a long copy */
};

/* Whether there is nothing to catch, as for most mappings. It touches no path. */
bool pins_hold(struct pins *pins, const struct inode_id *inode, uint64_t time_ns);
/*
 * Whether a new program's root need not be noted yet. Most jobs have no root but ours, so that
 * waits until a file is not found here.
 */
bool pins_skip_root(struct pins *pins, uint32_t pid);
/* May wait for ever. Gives the generation for the record to carry. */
uint64_t pins_catch(struct pins *pins, const struct pin_attempt *attempt);
void pins_unshare(struct pins *pins);
