/* What a wait's own stack and waker suggest about idleness. analysis/idle.h has the last word. */
#pragma once

#include "profile/profile.h"

struct idle_facts {
	enum reason reason;
	unsigned marks;	      /* of the waiter's stack */
	unsigned waker_marks; /* of the waker's, where one was taken */
	unsigned flags;	      /* enum wait_flag */
	enum waker_kind waker_kind;
	bool waker_is_child; /* a process that the waiter's started, or one below it */
	bool main_thread;
};

/* A wait is idle if the thread has no work, or if a recorded task is doing the work for it. */
bool wait_is_idle(const struct idle_facts *wait);

enum futex_hint {
	HINT_NONE,
	HINT_LOCK,
	HINT_PARKED,
	HINT_SCHEDULER, /* a language's own, whose threads hand work around as if it were a lock */
};

/* By the words in the innermost functions' names, which outlast the names themselves. */
enum futex_hint futex_hint_of(const struct profile_stack *stack);
