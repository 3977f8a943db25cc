/* Why each wait was made, and what it was on. */
#include "base/units.h"
#include "perfdata/wait_object.h"
#include "profile/build/fact_reader.h"

static void read_reason(struct resolved_sample *resolved)
{
	struct clues clues = resolved->stack->clues;
	struct wait_call call;

	if (!wait_call_parse(&resolved->wait, &call))
		return;
	resolved->marks |= call.marks;
	if (call.reason == REASON_OTHER || call.reason >= REASON_UNEXPLAINED)
		return;
	clues.reason = (uint8_t)call.reason;
	clues.marks |= call.marks;
	resolved->reason = reason_of_wait(clues, resolved->wait.state, resolved->wait.flags);
	resolved->reason_recorded = true;
}

/* Only the C library's frames tell a mutex or a join from any other futex. */
static void settle_futex(const struct fact_context *context, struct resolved_sample *resolved,
			 struct wait_object *object, struct buffer *name)
{
	unsigned marks = resolved->stack->clues.marks;

	if (object->task && marks & (MARK_LOCK | MARK_JOIN) && !(marks & MARK_PARKED))
		resolved->awaited = thread_table_find(context->threads, object->task);
	object->task = 0;
	if (resolved->reason == REASON_SLEEP) {
		object->kind = OBJECT_TIMER;
		if (object->timer_ns)
			buffer_printf(name, "timer %s", duration_text(object->timer_ns).text);
		object->name = buffer_string(name);
	} else if (marks & MARK_JOIN) {
		object->kind = OBJECT_CHILD;
		if (resolved->awaited)
			buffer_printf(name, "thread %s", resolved->awaited->comm);
		object->name = buffer_string(name);
	}
}

static struct error *read_object(const struct fact_context *context,
				 struct resolved_sample *resolved)
{
	AUTO_BUFFER struct buffer name = { 0 };
	struct profile *profile = context->profile;
	struct wait_object object;

	if (!wait_object_parse(&resolved->wait, &object))
		return NULL;
	if (object.kind == OBJECT_LOCK)
		settle_futex(context, resolved, &object, &name);

	const struct profile_process *process =
		object.task ? thread_table_process(context->threads, object.task) : NULL;
	/* vfork returns before the child has a label of its own. */
	if (object.kind == OBJECT_CHILD && resolved->wait.state == WAIT_UNINTERRUPTIBLE)
		object.name = "a new process";
	else if (process && object.kind == OBJECT_CHILD)
		object.name = profile_process_label(process);
	else if (process)
		object.holder = profile_process_label(process);
	if (!*object.name)
		return buffer_check(&name);
	if (process)
		resolved->awaited = process->first_thread;

	struct profile_object model = {
		.kind = object.kind,
		.name = store_string(profile, object.name),
		.outgoing = object.outgoing,
		.timer_ns = object.timer_ns,
		.process = process,
		.holder = *object.holder ? store_string(profile, object.holder) : NULL,
	};
	resolved->object = model.name ? store_object(profile, &model) : NULL;
	return resolved->object ? NULL : error_no_memory();
}

static struct error *read_sample(const struct fact_context *context,
				 struct resolved_sample *resolved)
{
	if (resolved->running)
		return NULL;
	read_reason(resolved);
	return read_object(context, resolved);
}

const struct fact_reader object_reader = { .sample = read_sample };
