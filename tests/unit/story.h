/* Makes up a recording, event by event, and reads it back. Times are microseconds. */
#pragma once

#include "perfdata/tool.h"
#include "profile/profile.h"

#define STORY_COMMAND 100 /* the pid of the command, which is named "sh" */

struct story {
	struct tool *writer;
	struct event *waits, *wakers;
	struct buffer scratch, names;
	size_t name_count;
	uint64_t waker_id;
	int fd;
	bool names_last; /* give the functions' names at the end, as a JVM does */
};

struct story_wait {
	uint32_t tid;		    /* which is its pid too */
	uint64_t begin, woken, end; /* woken 0: at the end */
	const char *stack;	    /* "main;outer;nanosleep", or NULL */
	enum wait_state state;
	uint32_t waker;		 /* a tid; 0 for a timer */
	const char *waker_stack; /* may be NULL */
	uint64_t weight;	 /* of a sampled wait */
	unsigned flags;
};

void story_begin(struct story *story, const char *host);
/* With a parent of 0, the process ran before the recording began. */
void story_start(struct story *story, uint32_t parent, uint32_t pid, const char *comm,
		 uint64_t time);
void story_rename(struct story *story, uint32_t pid, const char *comm, uint64_t time);
void story_exit(struct story *story, uint32_t pid, uint64_t time);
void story_wait(struct story *story, struct story_wait wait);
#define WAIT(story, ...) story_wait(story, (struct story_wait){ .tid = __VA_ARGS__ })
void story_note(struct story *story, struct note note);
/* Leaves story->fd with the recording, for the caller to close. A time of 0 cuts it short. */
void story_end(struct story *story, uint64_t time);
/* Ends it, reads it and closes it. */
struct profile *story_read(struct story *story, uint64_t end,
			   const struct profile_options *options);

void story_must(struct error *err);
