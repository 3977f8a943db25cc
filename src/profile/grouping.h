/* Which waits people read as one: the rows of report and the page, the steps of why and diff. */
#pragma once

#include "profile/profile.h"

/* What the grouping looks at. All but the name may be NULL. */
struct grouped {
	const char *comm;
	const struct profile_command *command;
	const char *test;
	enum reason reason;
	const struct profile_stack *stack;
};

static inline struct grouped grouped_wait(const struct profile_wait *wait)
{
	return (struct grouped){ wait->comm, wait->command, wait->test, wait->reason, wait->stack };
}

/*
 * Appends a key that like commands, the threads of a pool and all the stacks through one call site
 * share. It is text, so it holds from one profile to another.
 */
void grouping_key(struct buffer *key, struct grouped what);
