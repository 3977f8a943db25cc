#include "profile/idle.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* Further out, a word tells of the program and not of the wait. */
#define HINTING_FRAMES 10

/* Nobody has ended it yet, or the recording does not say who did. */
static bool has_no_waker(const struct idle_facts *wait)
{
	return wait->waker_kind == WAKER_NONE;
}

static bool futex_is_idle(const struct idle_facts *wait)
{
	if (wait->marks & MARK_LOCK)
		return false;
	if (wait->marks & MARK_JOIN)
		return wait->waker_kind != WAKER_OUTSIDE;
	/* A join in a C library without symbols, or a thread that its process's exit took along. */
	if (wait->waker_kind == WAKER_TASK && wait->waker_marks & MARK_EXIT)
		return true;
	/* A main thread is in no pool: what it waits for in vain holds the program up. */
	return wait->marks & MARK_PARKED && (!wait->main_thread || wait->waker_kind == WAKER_TASK);
}

bool wait_is_idle(const struct idle_facts *wait)
{
	switch (wait->reason) {
	case REASON_KERNEL_IDLE:
	case REASON_ACCEPT:
	case REASON_EVENT:
		return true;
	case REASON_FUTEX:
		return futex_is_idle(wait);
	case REASON_POLL:
		return wait->marks & MARK_EVENT_LOOP || wait->waker_kind == WAKER_TASK ||
		       (has_no_waker(wait) && wait->flags & WAIT_CLIPPED_END);
	case REASON_CHILD:
	case REASON_SIGNAL:
		return wait->waker_kind == WAKER_TASK || has_no_waker(wait);
	case REASON_SLEEP:
		return wait->marks & MARK_CHORES;
	case REASON_PIPE:
		return wait->waker_is_child;
	default:
		return false;
	}
}

static const struct {
	const char *word;
	enum futex_hint hint;
} words[] = {
	{ "lock", HINT_LOCK },
	{ "mutex", HINT_LOCK },
	{ "contended", HINT_LOCK },
	{ "gil", HINT_LOCK },
	{ "gvl", HINT_LOCK },
	{ "cond", HINT_PARKED },
	{ "condvar", HINT_PARKED },
	{ "condition", HINT_PARKED },
	{ "park", HINT_PARKED },
	{ "parker", HINT_PARKED },
	{ "idle", HINT_PARKED },
	{ "recv", HINT_PARKED },
	{ "queue", HINT_PARKED },
	{ "stopm", HINT_SCHEDULER },
	{ "stoplockedm", HINT_SCHEDULER },
	{ "tokio", HINT_SCHEDULER },
	{ "rayon", HINT_SCHEDULER },
};

/* Words end at anything but a letter, and where a capital follows a small letter. */
static enum futex_hint hint_of_name(const char *name)
{
	enum futex_hint found = HINT_NONE;

	for (const char *at = name; *at;) {
		size_t length = !!isalpha((unsigned char)*at);

		while (length && isalpha((unsigned char)at[length]) &&
		       !(isupper((unsigned char)at[length]) &&
			 islower((unsigned char)at[length - 1])))
			length++;
		for (size_t i = 0; i < COUNT_OF(words); i++)
			if (strlen(words[i].word) == length &&
			    !strncasecmp(words[i].word, at, length))
				found = MAX(found, words[i].hint);
		at += MAX(length, 1);
	}
	return found;
}

/* A lock may be built on a parking place, and a queue on a lock: the outermost has the meaning. */
enum futex_hint futex_hint_of(const struct profile_stack *stack)
{
	enum futex_hint hint = HINT_NONE;

	for (size_t i = stack->user_depth, seen = 0; i > 0 && seen < HINTING_FRAMES; i--) {
		const struct profile_frame *frame = stack->frames[i - 1];

		if (!frame->named)
			continue;
		if (!frame->runtime && !frame->library && hint)
			break;
		hint = hint_of_name(frame->name) ?: hint;
		seen++;
		if (hint == HINT_SCHEDULER || (!frame->runtime && !frame->library))
			break;
	}
	return hint;
}
