#include "record/host/parallel.h"

#include <stdatomic.h>

#include "base/thread.h"

#define MAX_THREADS 16

struct work {
	void (*run)(void *context, size_t index);
	void *context;
	size_t count;
	atomic_size_t next;
};

static void *take_turns(void *context)
{
	struct work *work = context;

	for (size_t index; (index = work->next++) < work->count;)
		work->run(work->context, index);
	return NULL;
}

void parallel_for(size_t count, size_t threads, void (*run)(void *context, size_t index),
		  void *context)
{
	struct work work = { .run = run, .context = context, .count = count };
	pthread_t helpers[MAX_THREADS];
	size_t started = 0;

	for (; started + 1 < MIN(threads, MAX_THREADS); started++) {
		AUTO(error_free)
		struct error *err =
			thread_start(&helpers[started], "offcpu-start", take_turns, &work);
		if (err)
			break;
	}
	take_turns(&work);
	while (started)
		pthread_join(helpers[--started], NULL);
}
