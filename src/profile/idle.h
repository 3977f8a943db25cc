/* The rule that sets idle waits apart. docs/report.md states it for users. */
#pragma once

#include "profile/reason.h"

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
