#include "record/stream/pump.h"

#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "record/stream/live.h"
#include "record/host/thread.h"

#define ROUND_NS (250 * NS_PER_MS)
/*
 * Side-band records wake the thread at once, and a pause after that makes a burst one batch. It is
 * short while new files keep coming, which may be gone soon. A build soon runs only known ones.
 */
#define SHORT_PAUSE_MS 2
#define LONG_PAUSE_MS 15
#define NOVELTY_NS (200 * NS_PER_MS)
#define HIGHEST_PRIORITY (-20)

struct pump {
	struct drain *drain;
	const struct locator *locator;
	uint64_t new_files, last_novelty_ns;
	ARRAY(struct pollfd) fds; /* the doorbell, the sample rings, the side-band rings */
	size_t first_sideband;
	int doorbell, failure_fd;
	atomic_uint orders;
	pthread_t thread;
	bool thread_runs;
	sem_t has_id;
	pid_t thread_id;
	struct error *failure;
};

static unsigned take_orders(struct pump *pump)
{
	eventfd_t rings;

	if (pump->fds.items[0].revents)
		eventfd_read(pump->doorbell, &rings);
	return atomic_exchange(&pump->orders, 0);
}

static bool sideband_woke(const struct pump *pump)
{
	for (size_t i = pump->first_sideband; i < pump->fds.count; i++)
		if (pump->fds.items[i].revents)
			return true;
	return false;
}

static int pause_ms(struct pump *pump, uint64_t now_ns)
{
	uint64_t new_files = locator_new_files(pump->locator);

	if (TAKE_LEAVING(pump->new_files, new_files) != new_files)
		pump->last_novelty_ns = now_ns;
	return now_ns - pump->last_novelty_ns < NOVELTY_NS ? SHORT_PAUSE_MS : LONG_PAUSE_MS;
}

static struct error *run_until_stopped(struct pump *pump, unsigned orders)
{
	uint64_t round_end_ns = monotonic_ns() + ROUND_NS;
	uint64_t long_waits_ns = round_end_ns + LONG_WAIT_NS;

	for (; !(orders & PUMP_STOP); orders = take_orders(pump)) {
		if (orders & PUMP_REQUESTED_CHECKPOINT)
			TRY(drain_checkpoint(pump->drain, CHECKPOINT_REQUESTED));
		else if (orders & PUMP_TIMED_CHECKPOINT)
			TRY(drain_checkpoint(pump->drain, CHECKPOINT_TIMED));
		TRY(drain_rings(pump->drain));

		uint64_t now_ns = monotonic_ns();
		if (now_ns >= long_waits_ns) {
			TRY(drain_long_waits(pump->drain));
			long_waits_ns = now_ns + LONG_WAIT_NS / 2;
		}
		if (now_ns >= round_end_ns) {
			TRY(drain_end_round(pump->drain));
			round_end_ns = now_ns + ROUND_NS;
		}
		/* A sample ring that fills ends the pause, and says so only once. */
		if (sideband_woke(pump) &&
		    poll(pump->fds.items, pump->first_sideband, pause_ms(pump, now_ns)) > 0)
			continue;
		if (poll(pump->fds.items, pump->fds.count,
			 (int)((round_end_ns - now_ns) / NS_PER_MS) + 1) < 0 &&
		    errno != EINTR)
			return error_os(errno, "cannot wait for the rings");
	}
	if (orders & PUMP_REQUESTED_CHECKPOINT)
		TRY(drain_checkpoint(pump->drain, CHECKPOINT_REQUESTED));
	return NULL;
}

static void *run(void *context)
{
	struct pump *pump = context;
	unsigned orders = 0;

	pump->thread_id = gettid();
	sem_post(&pump->has_id);
	/* It does little, but must not wait behind the work that it records. */
	setpriority(PRIO_PROCESS, pump->thread_id, HIGHEST_PRIORITY);
	while (!(orders & (PUMP_RUN | PUMP_STOP))) {
		poll(pump->fds.items, 1, -1);
		orders |= take_orders(pump);
	}
	pump->failure = orders & PUMP_RUN ? run_until_stopped(pump, orders) : NULL;
	if (pump->failure) {
		tracer_detach(pump->drain->tracer);
		evlist_disable(&pump->drain->events->evlist);
		eventfd_write(pump->failure_fd, 1);
	}
	return NULL;
}

static struct error *watch(struct pump *pump, int fd)
{
	return ARRAY_PUSH(pump->fds, (struct pollfd){ .fd = fd, .events = POLLIN })
		       ? NULL
		       : error_no_memory();
}

struct error *pump_new(struct drain *drain, const struct locator *locator, struct pump **out)
{
	AUTO(pump_free) struct pump *pump = calloc(1, sizeof(*pump));
	if (!pump)
		return error_no_memory();

	pump->drain = drain;
	pump->locator = locator;
	sem_init(&pump->has_id, 0, 0);
	pump->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	pump->failure_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (pump->doorbell < 0 || pump->failure_fd < 0)
		return error_os(errno, "cannot make an eventfd");

	TRY(watch(pump, pump->doorbell));
	EVLIST_FOR_EACH(event, &drain->events->evlist, LIVE_OUTPUT)
		TRY(watch(pump, event->fd));
	pump->first_sideband = pump->fds.count;
	EVLIST_FOR_EACH(event, &drain->events->evlist, LIVE_SIDEBAND)
		TRY(watch(pump, event->fd));

	TRY(thread_start(&pump->thread, "offcpu-drain", run, pump));
	pump->thread_runs = true;
	while (sem_wait(&pump->has_id) < 0)
		continue;
	*out = TAKE(pump);
	return NULL;
}

pid_t pump_thread_id(const struct pump *pump)
{
	return pump->thread_id;
}

void pump_tell(struct pump *pump, enum pump_order order)
{
	pump->orders |= order;
	eventfd_write(pump->doorbell, 1);
}

int pump_failure_fd(const struct pump *pump)
{
	return pump->failure_fd;
}

struct error *pump_stop(struct pump *pump)
{
	if (pump->thread_runs) {
		pump_tell(pump, PUMP_STOP);
		pthread_join(pump->thread, NULL);
		pump->thread_runs = false;
	}
	return TAKE(pump->failure);
}

void pump_free(struct pump *pump)
{
	if (!pump)
		return;
	error_free(pump_stop(pump));
	fd_close(&pump->doorbell);
	fd_close(&pump->failure_fd);
	sem_destroy(&pump->has_id);
	free(pump->fds.items);
	free(pump);
}
