/* A wait for Python's GIL, and who held it. */
#include "profile/build/fact_reader.h"
#include "profile/build/resolver.h"
#include "runtime/script_reader.h"

static struct error *read_sample(const struct fact_context *context,
				 UNUSED const struct sample *sample,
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

	/* A waiter wakes every few milliseconds to ask again. It was not the timer that it awaited.
	 */
	const struct task *holder = thread_table_find(context->threads, tid);
	if (!holder || resolved->wait.waker_kind == WAKER_TASK)
		return NULL;
	resolved->wait.waker_kind = WAKER_TASK;
	resolved->wait.waker_pid = holder->pid;
	resolved->wait.waker_tid = holder->tid;
	resolved->waker.thread = holder->thread;
	resolved->waker.comm = holder->comm;
	return resolver_script_stack(context->resolver, frames, &resolved->waker.stack);
}

const struct fact_reader gil_reader = { .sample = read_sample };
