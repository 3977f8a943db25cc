#include "record/events/evlist.h"

#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/units.h"
#include "record/host/parallel.h"

#define CPUS_PER_THREAD 16

/* One try at opening everything. Its threads take CPUs in turn, until one of them fails. */
struct attempt {
	struct event_request *requests;
	struct evlist *evlist;
	atomic_bool failed;
	struct open_failure failure; /* the first */
};

static struct open_failure open_one(struct event_request *request, struct open_event *event)
{
	struct open_failure failure = { .request = request, .cpu = event->cpu };
	struct perf_event_attr attr = request->attr;
	size_t ring_size = request->ring_pages * (size_t)getpagesize();

	attr.disabled = true;
	if (ring_size) {
		attr.watermark = true;
		attr.wakeup_watermark = request->wake_divisor
						? MIN(ring_size / request->wake_divisor, INT32_MAX)
						: 1;
	}
	event->fd =
		(int)syscall(SYS_perf_event_open, &attr, -1, event->cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (event->fd < 0) {
		failure.os_code = errno == ENODEV ? 0 : errno; /* the CPU has gone offline */
	} else if (ioctl(event->fd, PERF_EVENT_IOC_ID, &event->id) < 0) {
		failure.os_code = errno;
	} else if (ring_size) {
		failure.os_code = ring_map(&event->ring, event->fd, request->ring_pages);
		failure.mapping = true;
	}
	return failure;
}

static void open_cpu(void *context, size_t cpu)
{
	struct attempt *attempt = context;
	struct evlist *evlist = attempt->evlist;

	for (size_t i = 0; i < evlist->request_count && !attempt->failed; i++) {
		struct open_failure failure = open_one(
			&attempt->requests[i], &evlist->events[i * evlist->cpu_count + cpu]);

		if (failure.os_code && !atomic_exchange(&attempt->failed, true))
			attempt->failure = failure;
	}
}

static void close_events(struct evlist *evlist)
{
	for (size_t i = 0; i < evlist->request_count * evlist->cpu_count; i++) {
		ring_unmap(&evlist->events[i].ring);
		fd_close(&evlist->events[i].fd);
	}
}

/* Debian and Ubuntu have levels above 2, at which CAP_PERFMON is not enough. */
static bool is_kept_for_administrators(void)
{
	AUTO(fclose) FILE *setting = fopen("/proc/sys/kernel/perf_event_paranoid", "re");
	int level;

	return setting && fscanf(setting, "%d", &level) == 1 && level > 2;
}

static struct error *describe_failure(const struct open_failure *failure)
{
	const struct event_request *request = failure->request;
	int code = failure->os_code;

	if (failure->mapping)
		return error_advise(
			error_os(code, "cannot map a ring of %s for CPU %d",
				 size_text(request->ring_pages * (size_t)getpagesize()).text,
				 failure->cpu),
			"raise 'ulimit -l', or add the capability CAP_IPC_LOCK");

	struct error *err =
		error_os(code, "cannot open the event %s on CPU %d", request->name, failure->cpu);
	if ((code == EACCES || code == EPERM) && is_kept_for_administrators())
		return error_advise(err, "add the capability CAP_SYS_ADMIN, or set "
					 "kernel.perf_event_paranoid to 2");
	if (code == EACCES || code == EPERM)
		return error_advise(err, "run as root, with CAP_PERFMON and a seccomp profile that "
					 "allows perf_event_open");
	if (code == ENOSYS)
		return error_advise(err, "it needs a kernel built with CONFIG_PERF_EVENTS");
	return err;
}

struct error *evlist_open(struct event_request *requests, size_t request_count,
			  const cpu_list *cpus, const struct open_fallback *fallback,
			  unsigned threads, struct evlist *out)
{
	AUTO_EVLIST struct evlist evlist = { 0 };

	evlist.events = calloc(request_count * cpus->count, sizeof(*evlist.events));
	if (!evlist.events)
		return error_no_memory();
	evlist.request_count = request_count;
	evlist.cpu_count = cpus->count;
	for (size_t i = 0; i < request_count * cpus->count; i++)
		evlist.events[i] =
			(struct open_event){ .fd = -1, .cpu = cpus->items[i % cpus->count] };

	for (int retries = 0;; retries++) {
		struct attempt attempt = { .requests = requests, .evlist = &evlist };

		parallel_for(cpus->count, threads ?: cpus->count / CPUS_PER_THREAD, open_cpu,
			     &attempt);
		if (!attempt.failure.request)
			break;
		close_events(&evlist);
		if (retries == EVLIST_MAX_RETRIES || !fallback ||
		    !fallback->retry(fallback->context, &attempt.failure))
			return describe_failure(&attempt.failure);
	}
	*out = TAKE_LEAVING(evlist, (struct evlist){ 0 });
	return NULL;
}

void evlist_close(struct evlist *evlist)
{
	close_events(evlist);
	free(evlist->events);
	*evlist = (struct evlist){ 0 };
}

struct error *evlist_enable(struct evlist *evlist)
{
	for (size_t i = 0; i < evlist->request_count; i++)
		EVLIST_FOR_EACH(event, evlist, i)
			if (ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0) < 0)
				return error_os(errno, "cannot enable events on CPU %d",
						event->cpu);
	return NULL;
}

void evlist_disable(struct evlist *evlist)
{
	for (size_t i = 0; i < evlist->request_count; i++)
		EVLIST_FOR_EACH(event, evlist, i)
			ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
}
