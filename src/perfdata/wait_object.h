/* The sections of a wait that say why it was, and what it was on. */
#pragma once

#include "perfdata/offcpu.h"

/* As the recorder judged it, from the system call and what that was made on. */
struct wait_call {
	unsigned reason;     /* enum reason, whose numbers never change */
	unsigned marks;	     /* enum mark */
	uint64_t timeout_ns; /* the longest that it was willing to wait; 0 for no limit, or unknown
			      */
};

enum object_kind {
	OBJECT_NONE,
	OBJECT_FILE, /* or a folder. This and the next two are named by their paths. */
	OBJECT_FIFO,
	OBJECT_DEVICE,
	OBJECT_PIPE,   /* "pipe:[4711]" */
	OBJECT_SOCKET, /* by its server's end: "tcp 127.0.0.1:5432", "unix /run/db.sock" */
	OBJECT_TIMER,  /* "timer 2 s" */
	OBJECT_EVENT,  /* "eventfd", "inotify" */
	OBJECT_CHILD,  /* has only a pid: its name is that process's label */
	OBJECT_LOCK,   /* "lock journal_mutex", "lock 0x7f3a5c0012a0" */
	OBJECT_CGROUP, /* "cgroup /ci/job, quota 0.5 CPUs" */
	OBJECT_KIND_COUNT,
};

struct wait_object {
	enum object_kind kind;
	bool outgoing; /* a connection that this end made, so that what comes on it is a reply */
	uint32_t pid;  /* the child, or who held a lock file; else 0 */
	const char *name;
};

/* False where the wait has none. The name is the sample's, and may hold any bytes. */
bool wait_call_parse(const struct wait_payload *wait, struct wait_call *out);
bool wait_object_parse(const struct wait_payload *wait, struct wait_object *out);
/* Each appends a section. */
void wait_call_build(struct buffer *sections, const struct wait_call *call);
void wait_object_build(struct buffer *sections, const struct wait_object *object);
