/* The kinds of thing that a wait can be on. Recordings hold these numbers. */
#pragma once

enum object_kind {
	OBJECT_FILE,
	OBJECT_FIFO,
	OBJECT_DEVICE,
	OBJECT_PIPE,
	OBJECT_SOCKET,
	OBJECT_TIMER,
	OBJECT_EVENT,
	OBJECT_CHILD,
	OBJECT_LOCK,
	OBJECT_CGROUP,
};
