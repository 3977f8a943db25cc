/*
 * The times when a whole Go process slept, each with its goroutines. Looking costs the process
 * nothing: its CPU clock is read, and its memory only once that clock has stood still.
 */
#pragma once

#include "runtime/go/timers.h"

#define MAX_SLEEPS 512
/* Three looks fall within a sleep of 20 ms. */
#define SLEEP_LOOK_INTERVAL_NS (6 * NS_PER_MS)

struct sleep {
	uint64_t first_ns, last_ns; /* the looks at which it held still */
	struct goroutines goroutines;
	struct next_timer timer;
};

/* Zeroed, with a process, is ready. */
struct sleeps {
	struct go_process process;
	uint64_t cpu_ns, still_since_ns;
	bool is_read, is_kept; /* the sleep that goes on now */
	uint64_t missed_ns;    /* of the last look, if that found no goroutine at all */
	struct sleep recent[MAX_SLEEPS];
	size_t first, end, bytes; /* the first two count up, and so go round `recent` */
};

/* Gives the time until the next look, or OBSERVER_NEVER. */
uint64_t sleeps_look(struct sleeps *sleeps);
/* The latest that was seen within that time, or NULL. */
const struct sleep *sleeps_find(const struct sleeps *sleeps, uint64_t begin_ns, uint64_t end_ns);
void sleeps_release(struct sleeps *sleeps);
