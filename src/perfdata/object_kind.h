/* The kinds of thing that a wait can be on. Recordings hold these numbers. */
#pragma once

enum object_kind {
	OBJECT_FILE, /* or a folder. This and the next two are named by their paths. */
	OBJECT_FIFO,
	OBJECT_DEVICE,
	OBJECT_PIPE,   /* "pipe": its number would differ with each run */
	OBJECT_SOCKET, /* by its server's end: "tcp 127.0.0.1:5432", "unix /run/db.sock" */
	OBJECT_TIMER,  /* "timer 2.00 s" */
	OBJECT_EVENT,  /* "eventfd", "inotify" */
	OBJECT_CHILD,  /* a process by its label, or a thread that is joined */
	OBJECT_LOCK,   /* "lock journal_mutex", "lock 0x7f3a5c0012a0" */
	OBJECT_CGROUP, /* "cgroup /ci/job, quota 0.5 CPUs" */
};
