/* What a thread is doing, in the terms in which a person could change it. */
#pragma once

#include "profile/profile.h"

/* Everything in it is interned, so equal activities have equal fields. */
struct activity {
	const struct profile_thread *thread;
	const char *comm;
	const struct profile_command *command; /* or NULL */
	enum reason reason;		       /* REASON_CPU: running */
	const struct profile_stack *stack;   /* on a path, NULL for running and for the run queue */
	const struct profile_object *object; /* or NULL */
	bool after_wake;    /* of the run queue, in a replay: it was not preempted */
	const char *call;   /* of the library, or NULL; it follows from the stack */
	const char *test;   /* its own, or that of who waited for it; or NULL */
	const char *behind; /* in a replay: the object of a wait that came down to it, or NULL */
	const char *phase;  /* or NULL */
};

/* Without an object, since a wait may have many. */
static inline struct activity activity_of_wait(const struct profile_wait *wait)
{
	return (struct activity){ .thread = wait->thread,
				  .comm = wait->comm,
				  .command = wait->command,
				  .reason = wait->reason,
				  .stack = wait->stack,
				  .call = wait->call,
				  .test = wait->test,
				  .phase = wait->phase };
}

static inline struct activity activity_of_span(const struct profile_span *span)
{
	struct activity what = activity_of_wait(span->wait);

	what.thread = span->thread;
	what.object = span->detail->object;
	return what;
}
