#include "locate/errands.h"

#include <sys/resource.h>

#include "base/capabilities.h"
#include "base/thread.h"
#include "base/units.h"

#define MAX_THREADS 16
/* Its patience may change meanwhile. */
#define LOOK_INTERVAL_NS (100 * NS_PER_MS)
#define HIGHEST_PRIORITY (-20)

struct errands {
	pthread_mutex_t lock; /* over all this, and over the errands' states */
	pthread_cond_t posted, finished;
	STAILQ_HEAD(, errand) waiting;
	struct errand *running;
	pthread_t thread;
	pid_t thread_id;
	bool has_thread, closed;
	size_t users; /* the owner, and each thread */
};

/* Unlocks it. */
static void leave(struct errands *errands)
{
	bool last = --errands->users == 0;

	pthread_mutex_unlock(&errands->lock);
	if (last)
		free(errands);
}

/* False where this thread was left behind meanwhile. */
static bool run_next(struct errands *errands)
{
	struct errand *errand = errands->running = STAILQ_FIRST(&errands->waiting);

	STAILQ_REMOVE_HEAD(&errands->waiting, link);
	errand->state = ERRAND_RUNS;
	errand->started_ns = monotonic_ns();
	pthread_mutex_unlock(&errands->lock);
	errand->run(errand);
	pthread_mutex_lock(&errands->lock);

	bool in_time = errand->state == ERRAND_RUNS;
	if (in_time)
		errands->running = NULL;
	errand->state = ERRAND_DONE;
	if (errand->dropped)
		errand->free(errand);
	pthread_cond_broadcast(&errands->finished);
	return in_time;
}

static void *serve(void *context)
{
	struct errands *errands = context;

	/* A file may be gone a few milliseconds after it was mapped. */
	setpriority(PRIO_PROCESS, gettid(), HIGHEST_PRIORITY);
	capabilities_keep(NEED_TO_READ);
	pthread_mutex_lock(&errands->lock);
	errands->thread_id = gettid();
	pthread_cond_broadcast(&errands->finished);
	while (!errands->closed)
		if (STAILQ_EMPTY(&errands->waiting))
			pthread_cond_wait(&errands->posted, &errands->lock);
		else if (!run_next(errands))
			break;
	leave(errands);
	return NULL;
}

static struct error *start_thread(struct errands *errands)
{
	TRY(thread_start(&errands->thread, "offcpu-files", serve, errands));
	errands->has_thread = true;
	errands->users++;
	return NULL;
}

struct error *errands_new(struct errands **out)
{
	AUTO_FREE struct errands *errands = malloc(sizeof(*errands));
	if (!errands)
		return error_no_memory();

	*errands = (struct errands){ .lock = PTHREAD_MUTEX_INITIALIZER,
				     .posted = PTHREAD_COND_INITIALIZER,
				     .finished = PTHREAD_COND_INITIALIZER,
				     .users = 1 };
	STAILQ_INIT(&errands->waiting);
	TRY(start_thread(errands));
	pthread_mutex_lock(&errands->lock);
	while (!errands->thread_id)
		pthread_cond_wait(&errands->finished, &errands->lock);
	pthread_mutex_unlock(&errands->lock);
	*out = TAKE(errands);
	return NULL;
}

static void leave_behind(struct errands *errands)
{
	TAKE(errands->running)->state = ERRAND_LEFT_BEHIND;
	pthread_detach(errands->thread);
	errands->has_thread = false;
}

void errands_free(struct errands *errands)
{
	if (!errands)
		return;
	pthread_mutex_lock(&errands->lock);
	errands->closed = true;
	if (errands->running)
		leave_behind(errands);
	if (errands->has_thread) {
		pthread_cond_signal(&errands->posted);
		pthread_mutex_unlock(&errands->lock);
		pthread_join(errands->thread, NULL);
		pthread_mutex_lock(&errands->lock);
	}
	leave(errands);
}

pid_t errands_thread_id(const struct errands *errands)
{
	return errands->thread_id;
}

void errands_post(struct errands *errands, struct errand *errand)
{
	pthread_mutex_lock(&errands->lock);
	STAILQ_INSERT_TAIL(&errands->waiting, errand, link);
	pthread_mutex_unlock(&errands->lock);
	pthread_cond_signal(&errands->posted);
}

/* False where no thread is left to wait for. */
static bool wait_a_while(struct errands *errands)
{
	const struct errand *running = errands->running;
	uint64_t now_ns = monotonic_ns(), until_ns = now_ns + LOOK_INTERVAL_NS;

	if (running && now_ns - running->started_ns > running->patience_ns) {
		leave_behind(errands);
		return true;
	}
	if (!errands->has_thread && errands->users <= MAX_THREADS)
		error_free(start_thread(errands));
	if (errands->has_thread)
		pthread_cond_clockwait(&errands->finished, &errands->lock, CLOCK_MONOTONIC,
				       &(struct timespec){ (time_t)(until_ns / NS_PER_S),
							   (long)(until_ns % NS_PER_S) });
	return errands->has_thread;
}

bool errands_await(struct errands *errands, struct errand *errand)
{
	pthread_mutex_lock(&errands->lock);
	while (errand->state < ERRAND_DONE && wait_a_while(errands))
		continue;
	if (!errands->has_thread &&
	    errands->users <= MAX_THREADS) /* for those that are posted later */
		error_free(start_thread(errands));

	bool done = errand->state == ERRAND_DONE;
	pthread_mutex_unlock(&errands->lock);
	return done;
}

void errands_drop(struct errands *errands, struct errand *errand)
{
	pthread_mutex_lock(&errands->lock);

	bool unused = errand->state == ERRAND_WAITS || errand->state == ERRAND_DONE;
	if (errand->state == ERRAND_WAITS)
		STAILQ_REMOVE(&errands->waiting, errand, errand, link);
	errand->dropped = true;
	pthread_mutex_unlock(&errands->lock);
	if (unused)
		errand->free(errand);
}
