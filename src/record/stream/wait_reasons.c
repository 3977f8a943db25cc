#include "record/stream/wait_reasons.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/major.h>
#include <sys/stat.h>

#include "record/stream/wire_call.h"

#define KERNEL_MINOR_BITS 20

static bool is_remote(const struct wire_file *file)
{
	switch ((uint32_t)file->fs_magic) {
	case 0x65735546: /* FUSE and virtiofs */
	case 0xff534d42: /* CIFS */
	case 0xfe534d42: /* SMB2 */
	case 0x00c36400: /* Ceph */
	case NFS_SUPER_MAGIC:
	case V9FS_MAGIC:
		return S_ISREG(file->mode) || S_ISDIR(file->mode);
	default:
		return false;
	}
}

static bool is_terminal(const struct wire_file *file)
{
	uint32_t major = file->device >> KERNEL_MINOR_BITS;

	return S_ISCHR(file->mode) &&
	       (major == TTY_MAJOR || major == TTYAUX_MAJOR || major == UNIX98_PTY_SLAVE_MAJOR);
}

static bool watches_nothing(const struct wire_call *call)
{
	if (call->kind == CALL_POLL || call->kind == CALL_PPOLL)
		return !(uint32_t)call->args[1];
	return !(uint32_t)call->args[0] || !(call->args[1] | call->args[2] | call->args[3]);
}

/* Of a wait that a signal could end. REASON_OTHER where the call does not say. */
static enum reason reason_asked_for(const struct wire_call *call)
{
	static const uint8_t of_kind[] = {
		[CALL_FLOCK] = REASON_FILE_LOCK, [CALL_ACCEPT] = REASON_ACCEPT,
		[CALL_CONNECT] = REASON_SOCKET,	 [CALL_EPOLL] = REASON_POLL,
		[CALL_EPOLL2] = REASON_POLL,	 [CALL_FUTEX] = REASON_FUTEX,
		[CALL_FUTEX2] = REASON_FUTEX,	 [CALL_NANOSLEEP] = REASON_SLEEP,
		[CALL_WAIT4] = REASON_CHILD,	 [CALL_CLOCK_NANOSLEEP] = REASON_SLEEP,
		[CALL_WAITID] = REASON_CHILD,	 [CALL_SIGNAL] = REASON_SIGNAL,
		[CALL_IPC] = REASON_IPC,	 [CALL_ASYNC_IO] = REASON_ASYNC_IO,
	};
	int command = (int)call->args[1];

	if (call->kind < COUNT_OF(of_kind) && of_kind[call->kind])
		return of_kind[call->kind];
	if (call->kind == CALL_FCNTL)
		return command == F_SETLKW || command == F_OFD_SETLKW ? REASON_FILE_LOCK
								      : REASON_OTHER;
	if (call_is_poll(call) && watches_nothing(call)) {
		bool is_endless = call->kind == CALL_POLL ? (int)call->args[2] < 0
							  : !call->pointers[POINTEE_TIMEOUT];

		return is_endless ? REASON_SIGNAL : REASON_SLEEP; /* pause() is one, on arm64 */
	}
	if (call_is_poll(call) || (call->kind == CALL_RESTART && call->file.inode))
		return REASON_POLL;
	if (S_ISFIFO(call->file.mode))
		return REASON_PIPE;
	if (S_ISSOCK(call->file.mode))
		return REASON_SOCKET;
	return is_terminal(&call->file) ? REASON_TERMINAL : REASON_OTHER;
}

static enum reason reason_of_call(const struct wire_call *call, enum wire_state state,
				  enum reason by_names)
{
	bool is_sync = call->kind == CALL_FSYNC || call->kind == CALL_SYNC;

	/* These can befall any call. */
	if (by_names == REASON_STOPPED || by_names == REASON_THROTTLED ||
	    (!is_sync && (by_names == REASON_MEMORY || by_names == REASON_PAGE_FAULT)))
		return by_names;
	if (is_sync)
		return REASON_FSYNC;
	if (state == WIRE_SLEEP && reason_asked_for(call))
		return reason_asked_for(call);
	if (call->kind == CALL_NONE)
		return by_names || !call->file.inode ? by_names : REASON_PAGE_FAULT;
	if (is_remote(&call->file) && by_names != REASON_KERNEL_LOCK)
		return REASON_REMOTE_FILE;
	if (by_names)
		return by_names;
	if (call->kind == CALL_FORK)
		return REASON_CHILD;
	if (!call->in_iowait)
		return REASON_OTHER;
	if (call->kind == CALL_READ)
		return REASON_DISK_READ;
	return call->kind == CALL_WRITE ? REASON_DISK_WRITE : REASON_DISK;
}

bool wait_reasons_judge(struct kernel_frames *kernel, const struct wire_record *wire,
			struct wait_call *out)
{
	const struct wire_call *call = wire_call_of(wire);

	*out = (struct wait_call){ 0 };
	if (wire->wait.state == WIRE_PREEMPTED || wire->wait.state == WIRE_STOPPED)
		return false;

	struct clues clues =
		kernel_frames_clues(kernel, wire_kernel_frames(wire), wire_kernel_depth(wire));
	out->reason = call ? reason_of_call(call, wire->wait.state, clues.reason) : clues.reason;
	out->marks = clues.marks | (call && call_is_epoll(call) ? MARK_EVENT_LOOP : 0);
	return out->reason || out->marks;
}
