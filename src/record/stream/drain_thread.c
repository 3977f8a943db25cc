#include "record/stream/drain_thread.h"

#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "base/thread.h"
#include "record/stream/live_record.h"

#define ROUND_NS (250 * NS_PER_MS)
#define ROUNDS_PER_LOOK 2 /* for long waits */
/*
 * Side-band records wake the thread at once, and a pause after that makes a burst one batch. It is
 * short while new files keep coming, which may be gone soon. A build soon runs only known ones.
 */
#define SHORT_PAUSE_MS 2
#define LONG_PAUSE_MS 15
/* No pause lets a ring fill at this rate, which a JIT that flips its pages comes near. */
#define MOST_SIDEBAND_BYTES_PER_MS (128 * 1024)
#define NOVELTY_NS (200 * NS_PER_MS)
#define HIGHEST_PRIORITY (-20)

struct drain_thread {
	struct drain *drain;
	struct locator *locator;
	uint64_t new_files, last_novelty_ns;
	uint64_t forget_interval_ns, forgot_ns;
	ARRAY(struct pollfd) fds; /* the doorbell, the sample rings, the side-band rings */
	size_t first_sideband;
	int long_pause_ms;
	int doorbell, failure_fd;
	atomic_uint orders;
	pthread_t thread;
	bool thread_runs;
	sem_t has_id;
	pid_t thread_id;
	struct error *failure;
};

static unsigned take_orders(struct drain_thread *runner)
{
	eventfd_t rings;

	if (runner->fds.items[0].revents)
		eventfd_read(runner->doorbell, &rings);
	return atomic_exchange(&runner->orders, 0);
}

static bool sideband_woke(const struct drain_thread *runner)
{
	for (size_t i = runner->first_sideband; i < runner->fds.count; i++)
		if (runner->fds.items[i].revents)
			return true;
	return false;
}

static bool new_files_keep_coming(struct drain_thread *runner, uint64_t now_ns)
{
	uint64_t new_files = pins_new_files(locator_pins(runner->locator));

	if (TAKE_LEAVING(runner->new_files, new_files) != new_files)
		runner->last_novelty_ns = now_ns;
	return now_ns - runner->last_novelty_ns < NOVELTY_NS;
}

static struct error *checkpoint(struct drain_thread *runner, enum checkpoint why)
{
	uint64_t now_ns = monotonic_ns();

	TRY(drain_checkpoint(runner->drain, why));
	if (now_ns - runner->forgot_ns < runner->forget_interval_ns)
		return NULL;
	runner->forgot_ns = now_ns;
	return pass_mark(runner->drain->chain, RECORD_FORGET, 0, 0);
}

static struct error *run_until_stopped(struct drain_thread *runner, unsigned orders)
{
	uint64_t round_end_ns = monotonic_ns() + ROUND_NS;
	unsigned rounds = 0;

	for (; !(orders & DRAIN_STOP); orders = take_orders(runner)) {
		if (orders & DRAIN_REQUESTED_CHECKPOINT)
			TRY(checkpoint(runner, CHECKPOINT_REQUESTED));
		else if (orders & DRAIN_TIMED_CHECKPOINT)
			TRY(checkpoint(runner, CHECKPOINT_TIMED));
		TRY(drain_rings(runner->drain));

		uint64_t now_ns = monotonic_ns();
		bool hurries = sideband_woke(runner) && new_files_keep_coming(runner, now_ns);
		if (now_ns >= round_end_ns) {
			if (++rounds % ROUNDS_PER_LOOK == 0)
				TRY(drain_long_waits(runner->drain));
			TRY(drain_end_round(runner->drain));
			round_end_ns = now_ns + ROUND_NS;
		} else if (hurries || queue_is_urgent(runner->drain->queue)) {
			/* Seldom, since each time the chain wakes it finds its caches cold. */
			TRY(queue_flush(runner->drain->queue));
		}
		/* A sample ring that fills ends the pause, and says so only once. */
		if (sideband_woke(runner) &&
		    poll(runner->fds.items, runner->first_sideband,
			 hurries ? SHORT_PAUSE_MS : runner->long_pause_ms) > 0)
			continue;
		if (poll(runner->fds.items, runner->fds.count,
			 (int)((round_end_ns - now_ns) / NS_PER_MS) + 1) < 0 &&
		    errno != EINTR)
			return error_os(errno, "cannot wait for the rings");
	}
	if (orders & DRAIN_REQUESTED_CHECKPOINT)
		TRY(checkpoint(runner, CHECKPOINT_REQUESTED));
	return NULL;
}

/*
 * It does little, but must not wait behind the work that it records. Among thousands of runnable
 * threads even the best nice value gets a fiftieth of a CPU, so real time is asked for too.
 */
static void take_priority(void)
{
	setpriority(PRIO_PROCESS, gettid(), HIGHEST_PRIORITY);
	pthread_setschedparam(pthread_self(), SCHED_FIFO | SCHED_RESET_ON_FORK,
			      &(struct sched_param){ .sched_priority = 1 });
}

static void *run(void *context)
{
	struct drain_thread *runner = context;
	unsigned orders = 0;

	runner->thread_id = gettid();
	sem_post(&runner->has_id);
	take_priority();
	while (!(orders & (DRAIN_RUN | DRAIN_STOP))) {
		poll(runner->fds.items, 1, -1);
		orders |= take_orders(runner);
	}
	runner->failure = orders & DRAIN_RUN ? run_until_stopped(runner, orders) : NULL;
	if (runner->failure) {
		tracer_detach(runner->drain->tracer);
		evlist_disable(&runner->drain->events->evlist);
		eventfd_write(runner->failure_fd, 1);
	}
	return NULL;
}

static struct error *watch(struct drain_thread *runner, int fd)
{
	return ARRAY_PUSH(runner->fds, (struct pollfd){ .fd = fd, .events = POLLIN })
		       ? NULL
		       : error_no_memory();
}

struct error *drain_thread_new(struct drain *drain, struct locator *locator,
			       uint64_t forget_interval_ns, struct drain_thread **out)
{
	AUTO(drain_thread_free) struct drain_thread *runner = calloc(1, sizeof(*runner));
	if (!runner)
		return error_no_memory();

	runner->drain = drain;
	runner->locator = locator;
	runner->forget_interval_ns = forget_interval_ns;
	sem_init(&runner->has_id, 0, 0);
	runner->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	runner->failure_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (runner->doorbell < 0 || runner->failure_fd < 0)
		return error_os(errno, "cannot make an eventfd");

	TRY(watch(runner, runner->doorbell));
	EVLIST_FOR_EACH(event, &drain->events->evlist, LIVE_OUTPUT)
		TRY(watch(runner, event->fd));
	runner->first_sideband = runner->fds.count;
	EVLIST_FOR_EACH(event, &drain->events->evlist, LIVE_SIDEBAND) {
		TRY(watch(runner, event->fd));
		runner->long_pause_ms =
			(int)MIN(LONG_PAUSE_MS, MAX(SHORT_PAUSE_MS,
						    event->ring.size / MOST_SIDEBAND_BYTES_PER_MS));
	}

	TRY(thread_start(&runner->thread, "offcpu-drain", run, runner));
	runner->thread_runs = true;
	while (sem_wait(&runner->has_id) < 0)
		continue;
	*out = TAKE(runner);
	return NULL;
}

pid_t drain_thread_id(const struct drain_thread *runner)
{
	return runner->thread_id;
}

void drain_thread_tell(struct drain_thread *runner, enum drain_thread_order order)
{
	runner->orders |= order;
	eventfd_write(runner->doorbell, 1);
}

int drain_thread_failure_fd(const struct drain_thread *runner)
{
	return runner->failure_fd;
}

struct error *drain_thread_stop(struct drain_thread *runner)
{
	if (runner->thread_runs) {
		drain_thread_tell(runner, DRAIN_STOP);
		pthread_join(runner->thread, NULL);
		runner->thread_runs = false;
	}
	return TAKE(runner->failure);
}

void drain_thread_free(struct drain_thread *runner)
{
	if (!runner)
		return;
	error_free(drain_thread_stop(runner));
	fd_close(&runner->doorbell);
	fd_close(&runner->failure_fd);
	sem_destroy(&runner->has_id);
	free(runner->fds.items);
	free(runner);
}
