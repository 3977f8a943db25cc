/* Activities as the steps of a path have them. */
#pragma once

#include "analysis/wait_graph.h"
#include "profile/activity.h"

/* These leave the phase out. */
struct activity activity_running(const struct profile_thread *thread, uint64_t at_ns);
struct activity activity_blocked(const struct profile_span *span);
struct activity activity_runnable(const struct wait_graph *graph, const struct profile_span *span);

/* The value that a table has for the activity, added zeroed if it was absent; NULL without memory.
 */
void *activity_intern(struct table *table, const struct activity *what, size_t size, bool *added);

/* Its command's label, else its thread's name. */
static inline const char *activity_label(const struct activity *what)
{
	return what->command ? what->command->label : what->comm;
}

/* Its object's name, if that tells a reader anything: an address, or "pipe", does not. Or NULL. */
const char *activity_object_name(const struct activity *what);

/*
 * A server does all its waiting in one function of its own. If the site is such a one, gives the
 * first caller that is not about waiting, such as "ProcSleep"; else NULL.
 */
const struct profile_frame *activity_caller(const struct activity *what);

/* The call site, or NULL. */
static inline const struct profile_frame *activity_site(const struct activity *what)
{
	return what->stack ? what->stack->site : NULL;
}
