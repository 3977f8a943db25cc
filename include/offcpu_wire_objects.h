/* What bpf/objects.h tells the recorder: the system call of a wait, and what it was made on. */
#pragma once

#include <linux/types.h>

#define WIRE_PATH_SIZE 2048
#define WIRE_NAME_SIZE 256

enum wire_objects_section {
	WIRE_CALL = 0x100,
	WIRE_CALL_MEMORY, /* a wire_call's `memory`, where the recorder had to read it */
};

/* System calls that wait alike, and have their arguments in the same places. */
enum wire_call_kind {
	CALL_OTHER,
	CALL_NONE, /* the kernel was entered by a fault or an interrupt */
	CALL_RESTART,
	/* The first argument of these is a descriptor. */
	CALL_READ,
	CALL_WRITE,
	CALL_ON_FILE,
	CALL_FSYNC,
	CALL_FLOCK,
	CALL_FCNTL,
	CALL_ACCEPT,
	CALL_CONNECT,
	CALL_EPOLL,
	CALL_EPOLL2,
	/* Not of these. */
	CALL_PATH,
	CALL_PATH_AT,
	CALL_POLL,
	CALL_PPOLL,
	CALL_SELECT,
	CALL_PSELECT,
	CALL_SYNC,
	CALL_FUTEX,
	CALL_FUTEX2,
	CALL_NANOSLEEP,
	CALL_CLOCK_NANOSLEEP,
	CALL_WAIT4,
	CALL_WAITID,
	CALL_FORK,
	CALL_SIGNAL,
	CALL_IPC,
	CALL_ASYNC_IO,
};

enum wire_path_end {
	WIRE_PATH_CUT,
	WIRE_PATH_ROOT,
	WIRE_PATH_NOWHERE, /* it is in no folder, as a pipe is; or its one name is the whole path */
};

struct wire_path {
	__u32 size, end;
	/* From the leaf up, each with its terminator. */
	char names[WIRE_PATH_SIZE + WIRE_NAME_SIZE];
};

struct wire_file {
	__u64 inode, fs_magic;
	__u64 interval_ns;	       /* of a timerfd; any other file has nonsense here */
	__u32 mode, device, fs_device; /* the mode is 0 where there is no file */
};

/* A Unix socket's address is in the call's path. */
struct wire_socket {
	__u8 server[16];
	__u16 family, type, port;
	__u8 outgoing;
};

/* Places in the task's own memory that a call points to. */
enum wire_pointee {
	POINTEE_TIMEOUT,
	POINTEE_FUTEX,
	POINTEE_COUNT
};

struct wire_call_memory {
	__u64 words[POINTEE_COUNT][2]; /* zeros where they could not be read */
};

/* The section ends with the last of the path's names. */
struct wire_call {
	__u64 args[6];
	__u64 began_ns; /* however the wait is clipped; 0 if before the recording */
	__u64 pointers[POINTEE_COUNT];
	struct wire_call_memory memory;
	__u64 quota_ns, period_ns; /* of the cgroup in `path`, for a throttled wait */
	__u64 ready_data; /* what the program gave epoll with the file that is ready; else 0 */
	struct wire_file file;
	struct wire_socket socket;
	__u32 child_pid;
	__u8 kind; /* enum wire_call_kind */
	__u8 in_iowait;
	__u8 has_our_pids;   /* it is in the recorder's pid namespace */
	__u8 wants_to_write; /* to the file of a poll */
	struct wire_path path;
};
