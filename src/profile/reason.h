/* Why a thread was off CPU, in plain words. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "perfdata/offcpu.h"

/* Recordings hold these numbers, and those of the marks: add new ones at the end. */
enum reason {
	REASON_OTHER,
	REASON_CPU, /* running time, which is no wait */
	REASON_RUN_QUEUE,
	REASON_THROTTLED,
	REASON_STOPPED,
	REASON_FUTEX,
	REASON_SLEEP,
	REASON_CHILD,
	REASON_SIGNAL,
	REASON_POLL,
	REASON_PIPE,
	REASON_SOCKET,
	REASON_ACCEPT,
	REASON_TERMINAL,
	REASON_EVENT,
	REASON_IPC,
	REASON_FILE_LOCK,
	REASON_FSYNC,
	REASON_DISK_READ,
	REASON_DISK_WRITE,
	REASON_DISK,
	REASON_JOURNAL,
	REASON_REMOTE_FILE,
	REASON_ASYNC_IO,
	REASON_PAGE_FAULT,
	REASON_MEMORY,
	REASON_KERNEL_LOCK,
	REASON_RCU,
	REASON_KERNEL_WORK,
	REASON_KERNEL_IDLE,
	REASON_UNEXPLAINED, /* only on a critical path */
	REASON_COUNT,
};

/* "futex", "disk read", "run queue": scripts rely on these. */
const char *reason_name(enum reason reason);

/* Where a thread was preempted says nothing of why. */
static inline bool reason_has_place(enum reason reason)
{
	return reason != REASON_RUN_QUEUE && reason != REASON_THROTTLED;
}

/* What else a function on the stack gives away. The idle rule reads these. */
enum mark {
	MARK_PARKED = 1 << 0,	     /* a condition variable, or a runtime's parking place */
	MARK_LOCK = 1 << 1,	     /* a lock, even if it is built on one of those */
	MARK_JOIN = 1 << 2,	     /* a wait for a thread's end */
	MARK_EVENT_LOOP = 1 << 3,    /* epoll */
	MARK_EXIT = 1 << 4,	     /* the thread is ending */
	MARK_KERNEL_THREAD = 1 << 5, /* has no program to answer to */
	MARK_SLEEP = 1 << 6,	     /* a sleep, even if it is built on a futex */
	MARK_CHORES = 1 << 7,	     /* a runtime's thread that looks around now and then */
};

/* What function names say of a wait. Zeroed says nothing. */
struct clues {
	uint8_t strength; /* of the reason: the strongest on a stack wins */
	uint8_t reason;
	uint8_t marks;
};

struct clues clues_of_function(const char *name, bool kernel);
void clues_add(struct clues *sum, struct clues more);
enum reason reason_of_wait(struct clues clues, enum wait_state state, unsigned wait_flags);
