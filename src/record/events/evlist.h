/* Perf events, each opened on every CPU and mapped, through a fallback that the caller supplies. */
#pragma once

#include "record/events/ring.h"
#include "record/host/cpu_list.h"

#define EVLIST_MAX_RETRIES 64

struct event_request {
	const char *name;
	struct perf_event_attr attr;
	size_t ring_pages; /* a power of two; 0 for no ring */
	/* The share of the ring, from 1/1 down, that must fill before a reader wakes; 0: any. */
	unsigned wake_divisor;
};

struct open_failure {
	struct event_request *request; /* the fallback may change its attr and its ring */
	int cpu;
	int os_code;
	bool mapping; /* the event opened, and its ring could not be mapped */
};

struct open_fallback {
	/* True asks for a retry. Runs on the thread that called evlist_open, whoever failed. */
	bool (*retry)(void *context, const struct open_failure *failure);
	void *context;
};

struct open_event {
	int fd; /* -1 where the CPU turned out to be offline */
	int cpu;
	uint64_t id;
	struct ring ring;
};

struct evlist {
	struct open_event *events; /* by request, then by place in the list of CPUs */
	size_t request_count, cpu_count;
};

/*
 * Opens all or nothing. A retry starts afresh, so every CPU has the same attr and ring. Events are
 * left disabled. `threads` is how many share the work, or 0 to choose by the number of CPUs.
 */
struct error *evlist_open(struct event_request *requests, size_t request_count,
			  const cpu_list *cpus, const struct open_fallback *fallback,
			  unsigned threads, struct evlist *out);
void evlist_close(struct evlist *evlist);
struct error *evlist_enable(struct evlist *evlist);
void evlist_disable(struct evlist *evlist);

#define AUTO_EVLIST __attribute__((cleanup(evlist_close)))

/* Declares `event`, a pointer to each CPU's event of one request in turn. */
#define EVLIST_FOR_EACH(event, evlist, request)                                             \
	for (struct open_event *event = (evlist)->events + (request) * (evlist)->cpu_count; \
	     event < (evlist)->events + ((request) + 1) * (evlist)->cpu_count; event++)     \
		if (event->fd >= 0)
