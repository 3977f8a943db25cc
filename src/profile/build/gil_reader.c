/* A wait for Python's GIL, and who held it. */
#include "profile/build/fact_reader.h"
#include "profile/build/resolver.h"
#include "runtime/script_reader.h"

static struct error *read_sample(const struct fact_context *context,
				 struct resolved_sample *resolved)
{
	struct span frames;
	uint32_t tid;

	if (resolved->wait.state != WAIT_SLEEP || !script_holder_of(&resolved->wait, &tid, &frames))
		return NULL;

	struct profile_object gil = { .kind = OBJECT_LOCK,
				      .name = store_string(context->profile, "the GIL") };
	resolved->object = gil.name ? store_object(context->profile, &gil) : NULL;
	if (!resolved->object)
		return error_no_memory();
	resolved->marks |= MARK_LOCK;

	/* A timer wakes it every few milliseconds to ask again, but it waits for the holder. */
	const struct profile_thread *holder = thread_table_find(context->threads, tid);
	if (!holder || resolved->wait.waker_kind == WAKER_TASK)
		return NULL;
	resolved->wait.waker_kind = WAKER_TASK;
	resolved->wait.waker_pid = holder->pid;
	resolved->wait.waker_tid = holder->tid;
	resolved->waker.thread = holder;
	resolved->waker.comm = holder->comm;
	return resolver_script_stack(context->resolver, frames, &resolved->waker.stack);
}

const struct fact_reader gil_reader = { .sample = read_sample };
