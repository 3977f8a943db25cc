/*
 * A thread for each process whose memory a runtime reads. A sample comes too late for that, when
 * the process has moved on or is gone, so the thread looks at it now and then. It also makes the
 * reads that samples need, so that a process whose memory hangs stops nothing but its observer.
 */
#pragma once

#include "base/log.h"
#include "machine/machine.h"

#define OBSERVER_NEVER UINT64_MAX

struct observer_kind {
	const char *language;
	/* On the observer's thread. Gives the time until the next look, or OBSERVER_NEVER. */
	uint64_t (*look)(void *state);
	void (*release)(void *state);
};

/* Zeroed, with a kind and a log, is ready. */
struct observers {
	const struct observer_kind *kind;
	const struct log *log;
	struct table by_pid;
	uint64_t swept_ns;
	bool has_warned;
};

struct observer;

/* Takes the state. Where there is no thread to be had, the process goes unobserved. */
void observers_add(struct observers *observers, const struct process *process, void *state);
/* NULL where the process has none, or has one that is stuck. process may be NULL. */
struct observer *observers_find(const struct observers *observers, const struct process *process);
/* Takes in a record of any type, to end the observers of processes that have ended. */
struct error *observers_update(struct observers *observers, const struct record *rec);
void observers_release(struct observers *observers);

/* Between jobs, the caller may use the parts of the state that `look` leaves alone. */
void *observer_state(const struct observer *observer);
/* Runs the job on the observer's thread. False where it is stuck: leave the state alone then. */
bool observer_run(struct observer *observer, void (*job)(void *state));
/* The same for a job that reads nothing of the process, and so needs that thread only in a look. */
bool observer_run_here(struct observer *observer, void (*job)(void *state));
