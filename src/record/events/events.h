/* The events that we open in the kernel, and those that the recording says it has. */
#pragma once

#include "base/log.h"
#include "perfdata/event.h"
#include "perfdata/tool.h"
#include "record/events/evlist.h"

/* The evlist's requests, in order. */
enum {
	LIVE_OUTPUT,
	LIVE_SIDEBAND,
	LIVE_CLOCK,
	LIVE_EVENT_COUNT
};

/* A side-band record's time is this far from its end. */
#define SIDEBAND_TIME_FROM_END 24

struct events_options {
	size_t ring_pages;	       /* 0: by the number of CPUs */
	uint64_t tick_ns;	       /* 0: no running time */
	struct open_fallback fallback; /* zero: the default one */
	unsigned open_threads;
	const struct log *log;
};

struct events {
	struct evlist evlist;
	size_t ring_size;
	struct event *wait, *waker, *tick; /* tick may be NULL */
};

struct error *events_open(const struct events_options *options, struct events *events);
/* Gives the chain a RECORD_ATTR for each. */
struct error *events_announce(const struct events *events, struct tool *chain);
void events_release(struct events *events);
