/* Which of the files that a poll or an event loop watches a wait was on. */
#pragma once

#include "stack_search.h"

#define MAX_WATCHED_FILES 48
#define MAX_TREE_DEPTH 32

#define POLLIN 0x1
#define POLLOUT 0x4
#define RCV_SHUTDOWN 1
#define IPPROTO_TCP 6
#define S_IFMT 0170000
#define S_IFIFO 0010000
#define S_IFSOCK 0140000

/* poll does not keep which of its files ended the wait. Only a socket and a pipe can be asked. */
static __always_inline bool has_input(struct file___files *file)
{
	__u32 type = BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT;
	void *data = BPF_CORE_READ(file, private_data);

	if (type == S_IFIFO) {
		struct pipe_inode_info___files *pipe = data;

		return BPF_CORE_READ(pipe, head) != BPF_CORE_READ(pipe, tail) ||
		       !BPF_CORE_READ(pipe, writers);
	}
	if (type != S_IFSOCK)
		return false;

	struct sock___files *sock = BPF_CORE_READ((struct socket___files *)data, sk);
	return BPF_CORE_READ(sock, sk_receive_queue.qlen) || BPF_CORE_READ(sock, sk_ack_backlog) ||
	       BPF_CORE_READ_BITFIELD_PROBED(sock, sk_shutdown) & RCV_SHUTDOWN;
}

static __always_inline bool is_tcp(struct sock___files *sock)
{
	return BPF_CORE_READ_BITFIELD_PROBED(sock, sk_protocol) == IPPROTO_TCP;
}

/*
 * One that was accepted has its listener's backlog. Where that is 0, the byte counts tell: only the
 * end that connects counts its SYN.
 */
__noinline int socket_is_outgoing(__u64 address)
{
	struct sock___files *sock = (void *)address;
	struct tcp_sock___files *tcp = (void *)address;

	if (!BPF_CORE_READ(sock, __sk_common.skc_dport) || BPF_CORE_READ(sock, sk_max_ack_backlog))
		return false;
	if (!is_tcp(sock))
		return true;

	__u32 numbered = BPF_CORE_READ(tcp, bytes_acked) + BPF_CORE_READ(tcp, snd_nxt) -
			 BPF_CORE_READ(tcp, snd_una);
	return numbered !=
	       (__u32)(BPF_CORE_READ(tcp, bytes_sent) - BPF_CORE_READ(tcp, bytes_retrans));
}

/* A connection that the task made, and on which it was the last to speak. */
static __always_inline bool awaits_reply(struct file___files *file)
{
	if ((BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT) != S_IFSOCK)
		return false;

	struct socket___files *socket = BPF_CORE_READ(file, private_data);
	struct sock___files *sock = BPF_CORE_READ(socket, sk);
	struct tcp_sock___files *tcp = (void *)sock;

	if (!is_tcp(sock) || !socket_is_outgoing((__u64)sock) || !BPF_CORE_READ(tcp, bytes_sent))
		return false;
	return !BPF_CORE_READ(tcp, bytes_received) ||
	       (int)(BPF_CORE_READ(tcp, lsndtime) -
		     BPF_CORE_READ(tcp, inet_conn.icsk_ack.lrcvtime)) > 0;
}

/* No file is ready for a wait that is still open, or that a signal ended. */
static __always_inline bool is_unanswered(__u32 id, const struct slot *slot)
{
	return id == LISTING_SLOT ||
	       slot->record.wait.flags & (WIRE_CLIPPED_END | WIRE_SIGNALED | WIRE_KILLED);
}

__noinline int note_if_asked(__u32 id, __u64 file)
{
	OPEN_WORKSPACE(slot, work);

	if (is_unanswered(id, slot) && awaits_reply((void *)file)) {
		work->asked_file = (void *)file;
		work->asked_files++;
	}
	return 0;
}

/* Looks at one entry of the poll in `link`. Gives whether to go on. */
__noinline int poll_entry_step(__u32 id, __u64 index)
{
	OPEN_WORKSPACE(slot, work);
	struct poll_wqueues___files *poll = (void *)work->link;
	struct poll_table_page___files *page = BPF_CORE_READ(poll, table);
	__u64 size = bpf_core_type_size(struct poll_table_entry___files);
	__u64 on_stack = BPF_CORE_READ(poll, inline_index);
	struct poll_table_entry___files *entry = ADDRESS_OF(poll, inline_entries) + index * size;

	if (index >= on_stack) {
		entry = ADDRESS_OF(page, entries) + (index - on_stack) * size;
		if (!page || entry >= BPF_CORE_READ(page, entry))
			return false;
	}

	struct file___files *file = BPF_CORE_READ(entry, filp);
	__u32 events = BPF_CORE_READ(entry, key);

	work->call.wants_to_write = (events & (POLLIN | POLLOUT)) == POLLOUT;
	if (events & POLLIN && has_input(file)) {
		work->file = file;
		return false;
	}
	if (!index)
		work->first_watched = file;
	work->watches_others |= file != work->first_watched;
	note_if_asked(id, (__u64)file);
	return true;
}

__noinline int find_polled_file(__u32 id)
{
	OPEN_WORKSPACE(slot, work);

	work->watches_others = work->asked_files = 0;
	if (!stack_search(id, slot, ~0ULL, (__u64)slot->task))
		return 0;
	for (int i = 0; i < MAX_WATCHED_FILES && poll_entry_step(id, i); i++)
		;
	if (work->file)
		return 0;
	if (!work->watches_others)
		work->file = work->first_watched;
	else if (work->asked_files == 1)
		work->file = work->asked_file;
	return 0;
}

/* Looks at the node of an event loop's tree that is on top of `stack`. Gives whether to go on. */
__noinline int loop_item_step(__u32 id)
{
	OPEN_WORKSPACE(slot, work);
	__u64 top = work->stack_depth - 1;

	OPAQUE(top);
	if (top >= MAX_TREE_DEPTH)
		return false;

	struct rb_node___files *node = (void *)work->stack[top];
	struct epitem___files *item = (void *)node - OFFSET_OF(struct epitem___files, rbn);
	__u64 left = (__u64)BPF_CORE_READ(node, rb_left),
	      right = (__u64)BPF_CORE_READ(node, rb_right);

	work->stack[top] = left ?: right;
	work->stack[top + 1] = right;
	work->stack_depth = top + (left != 0) + (right != 0);
	note_if_asked(id, (__u64)BPF_CORE_READ(item, ffd.file));
	return true;
}

/* Puts in `file`, which is an epoll, the first that is ready. Those are listed until after resume.
 */
__noinline int find_ready_file(__u32 id)
{
	OPEN_WORKSPACE(slot, work);
	struct file___files *epoll = work->file;

	work->file = NULL;
	if (!epoll || !bpf_core_field_exists(struct epitem___files, rdllink))
		return 0;

	struct eventpoll___files *loop = BPF_CORE_READ(epoll, private_data);
	void *first = BPF_CORE_READ(loop, rdllist.next);
	struct epitem___files *item = first - OFFSET_OF(struct epitem___files, rdllink);

	if (first != ADDRESS_OF(loop, rdllist)) {
		work->file = BPF_CORE_READ(item, ffd.file);
		work->call.ready_data = BPF_CORE_READ(item, event.data);
	} else if (is_unanswered(id, slot)) {
		work->stack[0] = (__u64)BPF_CORE_READ(loop, rbr.rb_root.rb_node);
		work->stack_depth = work->stack[0] != 0;
		work->asked_files = 0;
		for (int i = 0; i < MAX_WATCHED_FILES && loop_item_step(id); i++)
			;
		if (work->asked_files == 1)
			work->file = work->asked_file;
	}
	return 0;
}
