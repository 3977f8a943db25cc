/*
 * Who had a lock when. The thread that ends a wait for a lock need not have held it all along: it
 * may have come from a sleep and taken it past the queue. Other hand-overs show that.
 */
#pragma once

#include "profile/profile.h"

struct lock_index {
	/* The waits for a lock that another thread ended, by lock and then by time. */
	ARRAY(const struct profile_span *) handovers;
	struct table futexes; /* from a process and an object to who woke its waiters */
	struct table places;  /* from a process and a stack to the time of its waits */
	struct table counts;  /* from a process to the number of its locks */
};

struct error *lock_index_build(const struct profile *profile, struct lock_index *out);
void lock_index_release(struct lock_index *index);

/* Its stack says that it is for a lock; or its futex is one whose waiters wake each other. */
bool lock_index_has(const struct lock_index *index, const struct profile_span *span);
bool spans_share_lock(const struct profile_span *a, const struct profile_span *b);

/* The latest hand-over, before that moment, of the lock that a wait was for; or NULL. */
const struct profile_span *lock_handover_before(const struct lock_index *index,
						const struct profile_span *wait, uint64_t at_ns);
/* Who had that lock then, if one wait for it lasted through the hand-over before; else NULL. */
const struct profile_thread *lock_holder_at(const struct lock_index *index,
					    const struct profile_span *wait, uint64_t at_ns,
					    uint64_t *since_ns);

/* Whether waits like this one overlap too much to have been made under a lock. */
bool lock_rules_out(const struct lock_index *index, const struct profile_span *wait);
