#include "record/stream/wait_objects.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <linux/magic.h>
#include <sys/stat.h>

#include "base/units.h"
#include "record/host/proc.h"
#include "record/stream/call_timeout.h"
#include "record/stream/wire_call.h"
#include "record/stream/wire_path.h"

#define PIDFS_MAGIC 0x50494446
/* A condition variable or a mutex, which has several words that threads wait on. */
#define LARGEST_LOCK_SIZE 64
/* A glibc mutex for which somebody waits. Its third int is then its owner. */
#define MUTEX_CONTENDED 2

/* One wait, while its object is worked out. That has none while its name is empty. */
struct naming {
	const struct wire_record *wire;
	const struct wait_payload *wait;
	const struct wire_call *call;
	struct wire_call_memory memory;
	struct buffer *name;
	struct wait_object object;
	char holder[COMM_SIZE + 1];
};

static struct span names_of(const struct wire_call *call)
{
	return (struct span){ (const uint8_t *)call->path.names, call->path.size };
}

static void name_unix_socket(struct naming *naming)
{
	struct span address = names_of(naming->call);
	bool is_abstract = address.size && !address.data[0];

	if (address.size)
		buffer_printf(naming->name, "unix %s%.*s", is_abstract ? "@" : "",
			      (int)address.size - is_abstract,
			      (const char *)address.data + is_abstract);
	else
		buffer_printf(naming->name,
			      naming->call->socket.family == AF_UNIX ? "socket pair" : "socket");
}

static void name_socket(struct naming *naming)
{
	static const uint8_t mapped_ipv4[12] = { [10] = 0xff, 0xff };
	const struct wire_socket *socket = &naming->call->socket;
	bool is_mapped = memcmp(socket->server, mapped_ipv4, sizeof(mapped_ipv4)) == 0;
	bool is_ipv6 = socket->family == AF_INET6 && !is_mapped;
	char host[INET6_ADDRSTRLEN] = "";

	naming->object.kind = OBJECT_SOCKET;
	if (socket->family == AF_UNIX || socket->family == AF_INET || socket->family == AF_INET6)
		naming->object.outgoing = socket->outgoing;
	if (socket->family != AF_INET && socket->family != AF_INET6) {
		name_unix_socket(naming);
		return;
	}
	inet_ntop(is_ipv6 ? AF_INET6 : AF_INET,
		  socket->server + (is_mapped ? sizeof(mapped_ipv4) : 0), host, sizeof(host));
	buffer_printf(naming->name, is_ipv6 ? "%s [%s]:%u" : "%s %s:%u",
		      socket->type == SOCK_STREAM  ? "tcp"
		      : socket->type == SOCK_DGRAM ? "udp"
						   : "ip",
		      host, socket->port);
}

/* The kernel may skip the hook at a wake. A call that has used up its timeout needs no witness. */
static bool ran_out_unseen(const struct naming *naming)
{
	uint64_t began_ns = naming->call->began_ns, timeout_ns = naming->object.timer_ns;

	return !naming->wait->woken_ns && !(naming->wait->flags & WAIT_CLIPPED_END) && began_ns &&
	       timeout_ns && timeout_rounded(naming->wire->time_ns - began_ns) >= timeout_ns;
}

static bool timed_out(const struct naming *naming)
{
	const struct wait_payload *wait = naming->wait;

	return (wait->waker_kind == WAKER_TIMER || ran_out_unseen(naming)) &&
	       !(wait->flags & (WAIT_SIGNALED | WAIT_KILLED));
}

/* Stands in for a length that could not be read. */
static uint64_t time_until_timer(const struct naming *naming)
{
	uint64_t began_ns = naming->call->began_ns, woken_ns = naming->wait->woken_ns;

	return timed_out(naming) && began_ns && woken_ns > began_ns
		       ? timeout_rounded(woken_ns - began_ns)
		       : 0;
}

static void name_timer(struct naming *naming)
{
	naming->object.kind = OBJECT_TIMER;
	buffer_clear(naming->name);
	buffer_printf(naming->name, "timer");
	if (naming->object.timer_ns)
		buffer_printf(naming->name, " %s", duration_text(naming->object.timer_ns).text);
}

static bool is_timerfd(const struct wire_call *call)
{
	return call->file.fs_magic == ANON_INODE_FS_MAGIC && call->path.size &&
	       strcmp(call->path.names, "[timerfd]") == 0;
}

/* The kernel calls these "[eventfd]", "inotify" and so on. */
static void name_event(struct naming *naming)
{
	const char *name = naming->call->path.size ? naming->call->path.names : "";

	naming->object.kind = OBJECT_EVENT;
	name += *name == '[';
	buffer_printf(naming->name, "%.*s", (int)strcspn(name, "]:"), name);
	if (!is_timerfd(naming->call))
		return;
	naming->object.timer_ns = naming->call->file.interval_ns ?: time_until_timer(naming);
	name_timer(naming);
}

static void name_file(struct naming *naming)
{
	const struct wire_call *call = naming->call;
	uint32_t mode = call->file.mode;

	naming->object.writing = call->kind == CALL_WRITE || call->wants_to_write;
	if (S_ISSOCK(mode)) {
		name_socket(naming);
	} else if (call->file.fs_magic == PIPEFS_MAGIC) {
		naming->object.kind = OBJECT_PIPE;
		buffer_printf(naming->name, "pipe");
	} else if (call->file.fs_magic == PIDFS_MAGIC) {
		naming->object.kind = OBJECT_EVENT;
		buffer_printf(naming->name, "pidfd");
	} else if (call->file.fs_magic == ANON_INODE_FS_MAGIC) {
		name_event(naming);
	} else {
		naming->object.kind = S_ISFIFO(mode)		       ? OBJECT_FIFO
				      : S_ISCHR(mode) || S_ISBLK(mode) ? OBJECT_DEVICE
								       : OBJECT_FILE;
		wire_path_append(naming->name, names_of(call), call->path.end);
	}
}

static bool was_woken_by_task(const struct wait_payload *wait)
{
	return (wait->waker_kind == WAKER_TASK || wait->waker_kind == WAKER_OUTSIDE) &&
	       !(wait->flags & (WAIT_SIGNALED | WAIT_KILLED));
}

/* Whoever lets go of a lock wakes the next. One that is still held is in the kernel's list. */
static void find_lock_holder(struct wait_objects *objects, struct naming *naming)
{
	const struct wire_file *file = &naming->call->file;

	if (was_woken_by_task(naming->wait)) {
		naming->object.task = naming->wait->waker_pid;
		naming->object.holder = naming->wait->waker_comm;
		return;
	}

	/* A holder that was killed with its waiter is gone, but may have been seen before. */
	uint64_t since_ns = naming->wait->flags & WAIT_CLIPPED_END ? naming->wire->time_ns
								   : naming->call->began_ns;
	naming->object.task = file_locks_holder(&objects->file_locks, file->fs_device, file->inode,
						naming->wire->pid, since_ns);
	if (naming->object.task && proc_read_comm(naming->object.task, naming->holder))
		naming->object.holder = naming->holder;
}

/* Only some kinds of lock hold a thread's id, so only that of a sibling is believed. */
static uint32_t futex_owner(struct machine *machine, const struct naming *naming)
{
	const struct wire_call *call = naming->call;
	const __u64 *words = naming->memory.words[POINTEE_FUTEX];
	uint32_t expected = (uint32_t)call->args[2], word = (uint32_t)words[0], owner = 0;

	if ((call->args[1] & FUTEX_CMD_MASK) == FUTEX_LOCK_PI)
		owner = word & FUTEX_TID_MASK;
	else if (expected == MUTEX_CONTENDED)
		owner = word == MUTEX_CONTENDED ? (uint32_t)words[1] : 0;
	else if (!(call->args[1] & FUTEX_PRIVATE_FLAG)) /* a join, or a robust mutex */
		owner = expected & FUTEX_TID_MASK;

	const struct thread *thread =
		owner && call->has_our_pids ? machine_find_thread(machine, owner) : NULL;
	return thread && thread->process->pid == naming->wire->pid ? owner : 0;
}

static struct error *name_lock(struct wait_objects *objects, struct naming *naming)
{
	struct process *process =
		objects->machine ? machine_find_process(objects->machine, naming->wire->pid) : NULL;
	uint64_t address = naming->call->args[0];
	struct variable variable = { 0 };

	naming->object.kind = OBJECT_LOCK;
	if (process) {
		naming->object.task = futex_owner(objects->machine, naming);
		TRY(variables_find(&objects->variables, process, address, &variable));
	}

	/* The waiters of a condition variable take turns on two words, side by side. */
	if ((naming->call->args[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET) {
		variable.offset -= MIN(variable.offset, address % 8);
		address -= address % 8;
	}
	/* Runtimes sleep on some word of their own state. */
	if (variable.name && variable.size <= LARGEST_LOCK_SIZE)
		buffer_printf(naming->name, "lock %s", variable.name);
	else if (timed_out(naming))
		name_timer(naming);
	else if (variable.name)
		buffer_printf(naming->name, variable.offset ? "lock %s+%#" PRIx64 : "lock %s",
			      variable.name, variable.offset);
	else
		buffer_printf(naming->name, "lock %#" PRIx64, address);
	return NULL;
}

/* A reader has the label of one that is recorded. */
static void name_child(struct machine *machine, struct naming *naming)
{
	const struct wait_payload *wait = naming->wait;
	uint32_t pid = naming->call->child_pid;
	char comm[COMM_SIZE + 1];

	/* Another thread may have started it, or the call may name it by a descriptor. */
	if (!pid && wait->flags & WAIT_WAKER_EXITING && wait->waker_pid != naming->wire->pid)
		pid = wait->waker_pid;
	if (!pid)
		return;

	bool is_unrecorded =
		!(machine && machine_find_process(machine, pid)) && proc_read_comm(pid, comm);
	naming->object.kind = OBJECT_CHILD;
	naming->object.task = pid;
	buffer_printf(naming->name, "%s", is_unrecorded ? comm : "a child");
}

static void name_cgroup(struct naming *naming)
{
	const struct wire_call *call = naming->call;
	double cpus = (double)call->quota_ns / (double)call->period_ns;

	naming->object.kind = OBJECT_CGROUP;
	buffer_printf(naming->name, "cgroup ");
	wire_path_append(naming->name, names_of(call), call->path.end);
	buffer_printf(naming->name, ", quota %.3g %s", cpus,
		      call->quota_ns == call->period_ns ? "CPU" : "CPUs");
}

static struct error *name_object(struct wait_objects *objects, struct naming *naming,
				 enum reason reason)
{
	const struct wire_call *call = naming->call;

	if (call->period_ns) {
		name_cgroup(naming);
		return NULL;
	}
	switch (reason) {
	case REASON_SLEEP:
		if (naming->object.timer_ns)
			name_timer(naming);
		break;
	case REASON_FUTEX:
		return call->kind == CALL_FUTEX ? name_lock(objects, naming) : NULL;
	case REASON_CHILD:
		name_child(objects->machine, naming);
		break;
	case REASON_POLL:
		/* A peer that never answered says more than the time that it was given. */
		if (timed_out(naming) && !call->socket.outgoing && !is_timerfd(call))
			name_timer(naming);
		else if (call->file.inode)
			name_file(naming);
		break;
	case REASON_FILE_LOCK:
		name_file(naming);
		find_lock_holder(objects, naming);
		break;
	case REASON_PAGE_FAULT: /* within a call, it is on a buffer and not on the call's file */
		if (call->kind == CALL_NONE)
			name_file(naming);
		break;
	case REASON_MEMORY:
	case REASON_THROTTLED:
		break;
	default:
		name_file(naming);
	}
	return NULL;
}

struct error *wait_objects_add(struct wait_objects *objects, const struct wire_record *wire,
			       const struct wait_payload *wait, enum reason reason,
			       struct buffer *sections)
{
	struct naming naming = { .wire = wire,
				 .wait = wait,
				 .call = wire_call_of(wire),
				 .name = &objects->name,
				 .object.holder = "" };
	struct span remote = wire_find_section(wire, WIRE_CALL_MEMORY);

	if (!naming.call)
		return NULL;
	naming.memory = naming.call->memory;
	if (remote.size == sizeof(naming.memory))
		memcpy(&naming.memory, remote.data, remote.size);
	naming.object.timer_ns =
		call_timeout_ns(naming.call, &naming.memory) ?: time_until_timer(&naming);
	buffer_clear(naming.name);
	TRY(name_object(objects, &naming, reason));
	naming.object.name = buffer_string(naming.name);
	if (*naming.object.name)
		wait_object_build(sections, &naming.object);
	return buffer_check(naming.name);
}

void wait_objects_release(struct wait_objects *objects)
{
	variables_release(&objects->variables);
	file_locks_release(&objects->file_locks);
	buffer_release(&objects->name);
}
