#include "runtime/interface/observer.h"

#include <pthread.h>

#include "base/units.h"

#define MAX_OBSERVERS 256
#define THREAD_STACK_SIZE (512 * 1024)
#define DEADLINE_NS NS_PER_S
/* A process's threads still end their waits after its first has exited. */
#define LINGER_NS NS_PER_S
/* Looks take no more than this share of one CPU, however large the process, but for a burst. */
#define REST_PER_WORK 50
#define REST_IN_HAND_NS NS_PER_S

struct observer {
	const struct observer_kind *kind;
	void *state;
	pthread_t thread;
	uint64_t rested_ns; /* when the looks so far are paid for */

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	void (*job)(void *state); /* until it is done */
	bool looking, stopping, stopped;
	bool abandoned; /* the thread frees all, if it ever comes back */
};

struct observed {
	struct observer *observer;
	uint64_t image, ended_ns;
};

static void observer_free(struct observer *observer)
{
	observer->kind->release(observer->state);
	free(observer);
}

/* False once the time has come. */
static bool wait_until(struct observer *observer, uint64_t time_ns)
{
	struct timespec time = { (time_t)(time_ns / NS_PER_S), (long)(time_ns % NS_PER_S) };

	return !pthread_cond_clockwait(&observer->changed, &observer->lock, CLOCK_MONOTONIC, &time);
}

/* Gives the time of the next. */
static uint64_t look(struct observer *observer)
{
	uint64_t began_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID);
	uint64_t rest_ns = observer->kind->look(observer->state);
	uint64_t work_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;

	if (rest_ns == OBSERVER_NEVER)
		return OBSERVER_NEVER;

	uint64_t now_ns = monotonic_ns();
	observer->rested_ns = MAX(observer->rested_ns, now_ns - MIN(now_ns, REST_IN_HAND_NS)) +
			      work_ns * REST_PER_WORK;
	/* All observers wake at the same moments, and so share an interrupt. */
	return MAX((now_ns + rest_ns + rest_ns / 2) / rest_ns * rest_ns, observer->rested_ns);
}

static void *observe(void *context)
{
	struct observer *observer = context;
	uint64_t next_look_ns = 0;

	pthread_setname_np(pthread_self(), "offcpu-observe");
	pthread_mutex_lock(&observer->lock);
	while (!observer->stopping) {
		void (*job)(void *) = observer->job;
		bool is_due = monotonic_ns() >= next_look_ns;

		if (!job && !is_due) {
			wait_until(observer, next_look_ns);
			continue;
		}
		observer->looking = is_due;
		pthread_mutex_unlock(&observer->lock);
		if (is_due)
			next_look_ns = look(observer);
		if (job)
			job(observer->state);
		pthread_mutex_lock(&observer->lock);
		observer->looking = false;
		if (job)
			observer->job = NULL;
		pthread_cond_broadcast(&observer->changed);
	}

	bool abandoned = observer->abandoned;
	observer->stopped = true;
	pthread_cond_broadcast(&observer->changed);
	pthread_mutex_unlock(&observer->lock);
	if (abandoned)
		observer_free(observer);
	return NULL;
}

/* It inherits the caller's priority, and its mask of signals. */
static struct observer *observer_start(const struct observer_kind *kind, void *state)
{
	struct observer *observer = malloc(sizeof(*observer));
	pthread_attr_t stack;

	if (!observer) {
		kind->release(state);
		return NULL;
	}
	*observer = (struct observer){ .kind = kind,
				       .state = state,
				       .lock = PTHREAD_MUTEX_INITIALIZER,
				       .changed = PTHREAD_COND_INITIALIZER };
	pthread_attr_init(&stack);
	pthread_attr_setstacksize(&stack, THREAD_STACK_SIZE);

	int code = pthread_create(&observer->thread, &stack, observe, observer);
	pthread_attr_destroy(&stack);
	if (code) {
		observer_free(observer);
		return NULL;
	}
	return observer;
}

static void observer_stop(struct observer *observer)
{
	uint64_t deadline_ns = monotonic_ns() + DEADLINE_NS;
	pthread_t thread = observer->thread;

	pthread_mutex_lock(&observer->lock);
	observer->stopping = true;
	pthread_cond_broadcast(&observer->changed);
	while (!observer->job && !observer->stopped && wait_until(observer, deadline_ns))
		continue;

	bool abandoned = observer->abandoned = !observer->stopped;
	pthread_mutex_unlock(&observer->lock);
	if (abandoned) {
		pthread_detach(thread);
	} else {
		pthread_join(thread, NULL);
		observer_free(observer);
	}
}

static void forget(struct observers *observers, struct observed *observed)
{
	if (observed->observer)
		observer_stop(observed->observer);
	table_remove(&observers->by_pid, observed);
}

static struct observed *find_observed(const struct observers *observers, uint32_t pid)
{
	return table_find(&observers->by_pid, &pid, sizeof(pid));
}

void observers_add(struct observers *observers, const struct process *process, void *state)
{
	struct observed *observed = find_observed(observers, process->pid);

	if (observed && observed->image != process->image) {
		forget(observers, observed);
		observed = NULL;
	}

	bool is_full = table_count(&observers->by_pid) == MAX_OBSERVERS;
	if (!observed && is_full && !TAKE_LEAVING(observers->has_warned, true))
		log_warning(
			observers->log,
			"more than %d %s processes ran at once; the rest have only their native "
			"frames",
			MAX_OBSERVERS, observers->kind->language);
	if (observed || is_full ||
	    !(observed = table_intern(&observers->by_pid, &process->pid, sizeof(process->pid),
				      sizeof(*observed), NULL))) {
		observers->kind->release(state);
		return;
	}
	observed->image = process->image;
	observed->observer = observer_start(observers->kind, state);
}

struct observer *observers_find(const struct observers *observers, const struct process *process)
{
	const struct observed *observed = process ? find_observed(observers, process->pid) : NULL;

	if (!observed || observed->image != process->image || !observed->observer)
		return NULL;
	pthread_mutex_lock(&observed->observer->lock);

	bool is_stuck = observed->observer->job;
	pthread_mutex_unlock(&observed->observer->lock);
	return is_stuck ? NULL : observed->observer;
}

static void sweep(struct observers *observers, uint64_t time_ns)
{
	if (time_ns < observers->swept_ns + LINGER_NS / 4)
		return;
	observers->swept_ns = time_ns;
	TABLE_FOR_EACH(struct observed, observed, &observers->by_pid)
		if (observed->ended_ns && observed->ended_ns + LINGER_NS < time_ns)
			forget(observers, observed);
}

struct error *observers_update(struct observers *observers, const struct record *rec)
{
	struct observed *observed;
	struct task_fields task;
	struct comm_fields comm;

	if (!table_count(&observers->by_pid))
		return NULL;
	if (rec->type == PERF_RECORD_EXIT) {
		TRY(task_parse(rec, &task));
		if (task.pid == task.tid && (observed = find_observed(observers, task.pid)))
			observed->ended_ns = rec->time;
	} else if (rec->type == PERF_RECORD_COMM) {
		TRY(comm_parse(rec, &comm));
		if (comm.exec && (observed = find_observed(observers, comm.pid)))
			forget(observers, observed);
	}
	sweep(observers, rec->time);
	return NULL;
}

void observers_release(struct observers *observers)
{
	TABLE_FOR_EACH(struct observed, observed, &observers->by_pid)
		forget(observers, observed);
}

void *observer_state(const struct observer *observer)
{
	return observer->state;
}

bool observer_run(struct observer *observer, void (*job)(void *state))
{
	uint64_t deadline_ns = monotonic_ns() + DEADLINE_NS;

	pthread_mutex_lock(&observer->lock);
	observer->job = job;
	pthread_cond_broadcast(&observer->changed);
	while (observer->job && wait_until(observer, deadline_ns))
		continue;

	bool is_done = !observer->job;
	pthread_mutex_unlock(&observer->lock);
	return is_done;
}

bool observer_run_here(struct observer *observer, void (*job)(void *state))
{
	pthread_mutex_lock(&observer->lock);

	bool is_free = !observer->looking && !observer->job;
	if (is_free)
		job(observer->state);
	pthread_mutex_unlock(&observer->lock);
	return is_free || observer_run(observer, job);
}
