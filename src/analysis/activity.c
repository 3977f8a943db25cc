#include "analysis/activity.h"

#include <string.h>

struct activity activity_running(const struct profile_thread *thread, uint64_t at_ns)
{
	return (struct activity){
		.thread = thread,
		.comm = profile_thread_name(thread, at_ns, NULL),
		.command = profile_command_at(thread->process, at_ns),
		.reason = REASON_CPU,
	};
}

struct activity activity_blocked(const struct profile_span *span)
{
	struct activity what = activity_of_span(span);

	/* A time limit on a wait for a lock is only when to ask again. */
	if (what.object && what.object->kind == OBJECT_TIMER && what.stack->clues.marks & MARK_LOCK)
		what.object = NULL;
	what.phase = NULL;
	return what;
}

struct activity activity_runnable(const struct wait_graph *graph, const struct profile_span *span)
{
	struct activity what = activity_blocked(span);

	if (span_hides_place(span))
		what.test = lane_test_before(lane_of(graph, span->thread), span);
	what.stack = NULL;
	what.call = NULL;
	if (what.reason != REASON_THROTTLED) {
		what.reason = REASON_RUN_QUEUE;
		what.object = NULL;
	}
	return what;
}

void *activity_intern(struct table *table, const struct activity *what, size_t size, bool *added)
{
	const uintptr_t key[] = {
		(what->thread->index * REASON_COUNT + what->reason) * 2 + what->after_wake,
		(uintptr_t)what->comm,
		(uintptr_t)what->command,
		(uintptr_t)what->stack,
		(uintptr_t)what->object,
		(uintptr_t)what->test,
		(uintptr_t)what->phase,
		(uintptr_t)what->behind,
	};

	return table_intern(table, key, sizeof(key), size, added);
}

const struct profile_frame *activity_caller(const struct activity *what)
{
	const struct profile_frame *site = activity_site(what);
	size_t at = site ? what->stack->user_depth : 0;

	if (!site || what->reason != REASON_POLL || site->kind != FRAME_NATIVE ||
	    !strcasestr(site->name, "wait"))
		return NULL;
	while (at && what->stack->frames[--at] != site)
		continue;
	while (at--) {
		const struct profile_frame *frame = what->stack->frames[at];

		if (frame->named && !frame->runtime && !strcasestr(frame->name, "wait"))
			return frame;
	}
	return NULL;
}

const char *activity_object_name(const struct activity *what)
{
	const struct profile_object *object = what->object;
	bool surely_lock = what->stack && what->stack->clues.marks & MARK_LOCK;

	/* Nor do the lengths that one line sleeps for. */
	if (!object || object->kind == OBJECT_PIPE || what->reason == REASON_SLEEP ||
	    (object->kind == OBJECT_LOCK && strstr(object->name, surely_lock ? " 0x" : "0x")))
		return NULL;
	return object->name;
}
