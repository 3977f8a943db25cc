/* The system call that a wait is in, and what it was made on. */
#pragma once

#include "calls.h"
#include "watched_files.h"

#define AT_FDCWD (-100)
#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define P_PID 1
#define P_PIDFD 3
#define MAX_CHILDREN 64
#define MAX_QUOTA_LEVELS 8
#define NO_QUOTA (~0ULL)

static __always_inline struct file___files *file_of(struct task_struct *task, __u32 fd)
{
	struct fdtable___files *table = BPF_CORE_READ(FILES_OF(task), files, fdt);

	return fd < BPF_CORE_READ(table, max_fds) ? pointer_at(BPF_CORE_READ(table, fd) + fd)
						  : NULL;
}

static __always_inline void describe_inode(struct inode___files *inode, struct wire_file *out)
{
	out->mode = BPF_CORE_READ(inode, i_mode);
	out->inode = BPF_CORE_READ(inode, i_ino);
	out->device = BPF_CORE_READ(inode, i_rdev);
	out->fs_magic = BPF_CORE_READ(inode, i_sb, s_magic);
	out->fs_device = BPF_CORE_READ(inode, i_sb, s_dev);
}

/* A socket that was accepted shares its listener's address. A client may have one to itself. */
static __always_inline void describe_unix_socket(struct unix_sock___files *sock,
						 struct wire_call *call)
{
	if (!bpf_core_field_exists(sock->addr))
		return;

	struct unix_address___files *address = BPF_CORE_READ(sock, addr);
	struct unix_address___files *of_peer = BPF_CORE_READ(sock, peer, addr);

	if (of_peer && BPF_CORE_READ(address, refcnt.refs.counter) <= 1) {
		address = of_peer;
		call->socket.outgoing = true;
	}

	__u64 size = (__u64)BPF_CORE_READ(address, len) - sizeof(short);
	OPAQUE(size);
	if (address && size <= WIRE_NAME_SIZE &&
	    !bpf_probe_read_kernel(call->path.names, size,
				   ADDRESS_OF(address, name) + sizeof(short)))
		call->path.size = size;
}

__noinline int describe_socket(__u32 id)
{
	OPEN_WORKSPACE(slot, work);
	struct file___files *file = work->file;
	struct socket___files *socket = BPF_CORE_READ(file, private_data);
	struct sock___files *sock = BPF_CORE_READ(socket, sk);
	struct sock_common___files *common = ADDRESS_OF(sock, __sk_common);
	struct wire_socket *out = &work->call.socket;

	out->type = BPF_CORE_READ(socket, type);
	out->family = BPF_CORE_READ(common, skc_family);
	if (out->family == AF_UNIX) {
		describe_unix_socket((void *)sock, &work->call);
		return 0;
	}

	__u16 remote_port = __builtin_bswap16(BPF_CORE_READ(common, skc_dport));
	bool outgoing = socket_is_outgoing((__u64)sock);

	out->outgoing = outgoing;
	out->port = outgoing ? remote_port : BPF_CORE_READ(common, skc_num);
	if (out->family == AF_INET)
		bpf_probe_read_kernel(out->server, 4,
				      outgoing ? ADDRESS_OF(common, skc_daddr)
					       : ADDRESS_OF(common, skc_rcv_saddr));
	else if (out->family == AF_INET6 && bpf_core_field_exists(common->skc_v6_daddr))
		bpf_probe_read_kernel(out->server, 16,
				      outgoing ? ADDRESS_OF(common, skc_v6_daddr)
					       : ADDRESS_OF(common, skc_v6_rcv_saddr));
	return 0;
}

__noinline int describe_file(__u32 id)
{
	OPEN_WORKSPACE(slot, work);
	struct file___files *file = work->file;

	describe_inode(BPF_CORE_READ(file, f_inode), &work->call.file);
	if ((work->call.file.mode & S_IFMT) == S_IFSOCK)
		return describe_socket(id);

	struct timerfd_ctx___files *timer = BPF_CORE_READ(file, private_data);
	if (timer && bpf_core_field_exists(timer->tintv))
		work->call.file.interval_ns = BPF_CORE_READ(timer, tintv);
	path_begin_at(work, ADDRESS_OF(file, f_path));
	return 0;
}

/* While a name is looked up or opened, the kernel has the place that it has come to. */
__noinline int describe_path(__u32 id, int folder_fd, __u64 name)
{
	OPEN_WORKSPACE(slot, work);
	struct task_struct___files *task = FILES_OF(slot->task);
	struct nameidata___files *lookup = BPF_CORE_READ(task, nameidata);
	struct wire_path *path = &work->call.path;

	if (lookup) {
		path_begin_at(work, ADDRESS_OF(lookup, path));
		describe_inode(BPF_CORE_READ(lookup, path.dentry, d_inode), &work->call.file);
		return 0;
	}
	if (!slot->task_is_current || !path_add(path, (const char *)name, true))
		return 0;
	if (path->names[0] == '/') {
		path->end = WIRE_PATH_NOWHERE;
		return 0;
	}

	struct fs_struct___files *fs = BPF_CORE_READ(task, fs);
	struct file___files *folder = file_of(slot->task, folder_fd);
	path_begin_at(work,
		      folder_fd == AT_FDCWD ? ADDRESS_OF(fs, pwd) : ADDRESS_OF(folder, f_path));
	return 0;
}

static __always_inline struct task_struct___files *child_at(struct list_head___files *link)
{
	return (void *)link - OFFSET_OF(struct task_struct___files, sibling);
}

static __always_inline __u32 tid_in_own_namespace(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	const struct upid *upid = pid_at_level(pid, BPF_CORE_READ(pid, level));

	return BPF_CORE_READ(upid, nr);
}

/* Takes the child at `link` if it is the named one, or has ended. Gives whether to go on. */
__noinline int child_step(__u32 id, int named)
{
	OPEN_WORKSPACE(slot, work);
	struct task_struct___files *task = FILES_OF(slot->task), *child = child_at(work->link);
	struct list_head___files *head = ADDRESS_OF(task, children);

	if (work->link == head)
		return false;
	work->link = BPF_CORE_READ(child, sibling.next);

	bool is_only = work->link == head && BPF_CORE_READ(child, sibling.prev) == head;
	if (named > 0 ? tid_in_own_namespace((void *)child) != (__u32)named
		      : !is_only && !BPF_CORE_READ(child, exit_state))
		return true;
	work->call.child_pid = task_visible_tid((void *)child);
	return false;
}

__noinline int find_child(__u32 id, int named)
{
	OPEN_WORKSPACE(slot, work);
	struct task_struct___files *task = FILES_OF(slot->task);
	struct list_head___files *youngest = BPF_CORE_READ(task, children.prev);

	if (work->call.kind == CALL_FORK) {
		if (youngest != ADDRESS_OF(task, children))
			work->call.child_pid = task_visible_tid((void *)child_at(youngest));
	} else if (named > 0 && work->call.has_our_pids) {
		work->call.child_pid = named;
	} else {
		work->link = BPF_CORE_READ(task, children.next);
		for (int i = 0; i < MAX_CHILDREN && child_step(id, named); i++)
			;
	}
	return 0;
}

/* Of the cgroups that the task is in, that with the least share of a CPU. */
__noinline int describe_quota(__u32 id)
{
	OPEN_WORKSPACE(slot, work);
	struct task_struct___files *task = FILES_OF(slot->task);
	struct wire_call *call = &work->call;

	if (!bpf_core_field_exists(struct cfs_bandwidth___files, quota))
		return 0;

	struct task_group___files *group = BPF_CORE_READ(task, sched_task_group);
	for (int i = 0; group && i < MAX_QUOTA_LEVELS; i++) {
		__u64 quota = BPF_CORE_READ(group, cfs_bandwidth.quota);
		__u64 period = BPF_CORE_READ(group, cfs_bandwidth.period);

		if (quota != NO_QUOTA &&
		    (!call->quota_ns ||
		     (quota >> 10) * call->period_ns < (call->quota_ns >> 10) * period)) {
			call->quota_ns = quota;
			call->period_ns = period;
			work->cgroup = BPF_CORE_READ(group, css.cgroup);
		}
		group = BPF_CORE_READ(group, parent);
	}
	for (int i = 0; i < MAX_CGROUP_DEPTH && call->quota_ns && cgroup_path_step(id); i++)
		;
	return 0;
}

static __always_inline __u64 timeout_pointer(const struct wire_call *call)
{
	switch (call->kind) {
	case CALL_NANOSLEEP:
		return call->args[0];
	case CALL_CLOCK_NANOSLEEP:
	case CALL_PPOLL:
		return call->args[2];
	case CALL_FUTEX:
	case CALL_EPOLL2:
		return call->args[3];
	case CALL_SELECT:
	case CALL_PSELECT:
		return call->args[4];
	default:
		return 0;
	}
}

/* Gives the call's kind. */
__noinline int describe_call(__u32 id)
{
	OPEN_WORKSPACE(slot, work);
	struct task_struct *task = slot->task;
	struct wire_call *call = &work->call;

	call_read(task, call);
	call->in_iowait = BPF_CORE_READ_BITFIELD_PROBED(FILES_OF(task), in_iowait);
	call->has_our_pids = BPF_CORE_READ(task, thread_pid, level) == pid_level;
	call->pointers[POINTEE_TIMEOUT] = timeout_pointer(call);
	call->pointers[POINTEE_FUTEX] = call->kind == CALL_FUTEX ? call->args[0] : 0;
	for (int i = 0; i < POINTEE_COUNT; i++)
		if (slot->task_is_current && call->pointers[i])
			bpf_probe_read_user(call->memory.words[i], sizeof(call->memory.words[i]),
					    (void *)call->pointers[i]);
	return call->kind;
}

static __always_inline void find_object(__u32 id, struct slot *slot, int call)
{
	struct workspace *work = workspace_of(slot);
	const __u64 *args = work->call.args;

	if (call >= CALL_READ && call <= CALL_EPOLL2)
		work->file = file_of(slot->task, args[0]);
	if (call == CALL_EPOLL || call == CALL_EPOLL2)
		find_ready_file(id);
	else if (call == CALL_PATH)
		describe_path(id, AT_FDCWD, args[0]);
	else if (call == CALL_PATH_AT)
		describe_path(id, (int)args[0], args[1]);
	else if (call == CALL_RESTART || (call >= CALL_POLL && call <= CALL_PSELECT))
		find_polled_file(id);
	else if (call == CALL_NONE)
		find_faulted_file(id);
	else if (call == CALL_WAIT4 || call == CALL_FORK)
		find_child(id, (int)args[0]);
	else if (call == CALL_WAITID && args[0] != P_PIDFD)
		find_child(id, args[0] == P_PID ? (int)args[1] : 0);
}

__noinline int describe_wait(__u32 id)
{
	OPEN_WORKSPACE(slot, work);
	struct wire_call *call = &work->call;
	const struct wire_wait *wait = &slot->record.wait;

	__builtin_memset(call, 0, __builtin_offsetof(struct wire_call, path.names));
	call->began_ns = wait->flags & WIRE_CLIPPED_BEGIN ? 0 : wait->begin_ns;
	work->file = NULL;
	work->dentry = NULL;
	if (wait->flags & WIRE_THROTTLED && wait->state == WIRE_PREEMPTED)
		describe_quota(id);
	else if (wait->state == WIRE_SLEEP || wait->state == WIRE_UNINTERRUPTIBLE)
		find_object(id, slot, describe_call(id));
	else
		return 0;
	if (work->file)
		describe_file(id);
	if (work->dentry && !settings.anonymous)
		path_walk(id);

	void *section = section_reserve(slot);
	__u64 size = __builtin_offsetof(struct wire_call, path.names) + call->path.size;
	OPAQUE(size);
	if (section && size <= sizeof(*call) && !bpf_probe_read_kernel(section, size, call))
		section_commit(slot, WIRE_CALL, size);
	return 0;
}
