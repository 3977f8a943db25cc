/* The kernel's types for files, sockets and cgroups, cut down as those of kernel.h are. */
#pragma once

#include "kernel.h"

struct list_head___files {
	struct list_head___files *next, *prev;
} RELOCATED;

struct super_block___files {
	__u32 s_dev;
	unsigned long s_magic;
} RELOCATED;

struct inode___files {
	unsigned short i_mode;
	struct super_block___files *i_sb;
	unsigned long i_ino;
	__u32 i_rdev;
} RELOCATED;

struct qstr___files {
	const char *name;
} RELOCATED;

struct dentry___files {
	struct dentry___files *d_parent;
	struct qstr___files d_name;
	struct inode___files *d_inode;
} RELOCATED;

struct vfsmount___files {
	struct dentry___files *mnt_root;
} RELOCATED;

struct mount___files {
	struct mount___files *mnt_parent;
	struct dentry___files *mnt_mountpoint;
	struct vfsmount___files mnt;
} RELOCATED;

struct path___files {
	struct vfsmount___files *mnt;
	struct dentry___files *dentry;
} RELOCATED;

struct file___files {
	struct path___files f_path;
	struct inode___files *f_inode;
	void *private_data;
} RELOCATED;

struct fdtable___files {
	unsigned int max_fds;
	struct file___files **fd;
} RELOCATED;

struct files_struct___files {
	struct fdtable___files *fdt;
} RELOCATED;

struct fs_struct___files {
	struct path___files root, pwd;
} RELOCATED;

struct nameidata___files {
	struct path___files path;
} RELOCATED;

struct pipe_inode_info___files {
	unsigned int head, tail, writers;
} RELOCATED;

struct timerfd_ctx___files {
	__s64 tintv;
} RELOCATED;

struct sock_common___files {
	__u32 skc_daddr, skc_rcv_saddr;
	__u16 skc_dport, skc_num, skc_family;
	struct in6_addr___files {
		__u8 bytes[16];
	} skc_v6_daddr, skc_v6_rcv_saddr;
} RELOCATED;

struct sk_buff_head___files {
	__u32 qlen;
} RELOCATED;

struct sock___files {
	struct sock_common___files __sk_common;
	struct sk_buff_head___files sk_receive_queue;
	__u8 sk_shutdown;
	__u16 sk_protocol;
	__u32 sk_ack_backlog, sk_max_ack_backlog;
} RELOCATED;

struct tcp_sock___files {
	struct {
		struct {
			__u32 lrcvtime;
		} RELOCATED icsk_ack;
	} RELOCATED inet_conn;
	__u64 bytes_received, bytes_sent, bytes_retrans, bytes_acked;
	__u32 snd_nxt, snd_una, lsndtime;
} RELOCATED;

struct socket___files {
	short type;
	struct sock___files *sk;
} RELOCATED;

struct sockaddr_un___files {
	char sun_path[108];
} RELOCATED;

struct unix_address___files {
	struct {
		struct {
			int counter;
		} RELOCATED refs;
	} RELOCATED refcnt;
	int len;
	struct sockaddr_un___files name[0];
} RELOCATED;

struct unix_sock___files {
	struct unix_address___files *addr;
	struct unix_sock___files *peer;
} RELOCATED;

struct rb_node___files {
	struct rb_node___files *rb_right, *rb_left;
} RELOCATED;

struct eventpoll___files {
	struct {
		struct {
			struct rb_node___files *rb_node;
		} RELOCATED rb_root;
	} RELOCATED rbr;
	struct list_head___files rdllist;
} RELOCATED;

struct epitem___files {
	struct rb_node___files rbn;
	struct list_head___files rdllink;
	struct {
		struct file___files *file;
	} RELOCATED ffd;
	struct {
		__u64 data;
	} RELOCATED event;
} RELOCATED;

struct wait_queue_entry___files {
	void *private;
	struct list_head___files entry;
} RELOCATED;

struct poll_table_entry___files {
	struct file___files *filp;
	unsigned int key;
	struct wait_queue_entry___files wait;
} RELOCATED;

struct poll_table_page___files {
	struct poll_table_entry___files *entry;
	struct poll_table_entry___files entries[0];
} RELOCATED;

struct poll_wqueues___files {
	struct poll_table_page___files *table;
	struct task_struct *polling_task;
	int inline_index;
	struct poll_table_entry___files inline_entries[1];
} RELOCATED;

struct vm_area_struct___files {
	unsigned long vm_start, vm_end, vm_pgoff;
	struct mm_struct *vm_mm;
	struct file___files *vm_file;
} RELOCATED;

struct vm_fault___files {
	struct vm_area_struct___files *vma;
	unsigned long pgoff, address;
} RELOCATED;

struct mm_struct___files {
	unsigned long arg_start, arg_end;
} RELOCATED;

struct kernfs_node___files {
	const char *name;
} RELOCATED;

struct cfs_bandwidth___files {
	__u64 period, quota;
} RELOCATED;

struct task_group___files {
	struct cgroup_subsys_state css;
	struct task_group___files *parent;
	struct cfs_bandwidth___files cfs_bandwidth;
} RELOCATED;

struct task_struct___files {
	struct {
		__u32 status; /* x86 */
	} RELOCATED thread_info;
	struct task_group___files *sched_task_group;
	struct mm_struct___files *mm;
	int exit_state;
	unsigned int in_iowait : 1;
	struct list_head___files children, sibling;
	void *vfork_done;
	struct nameidata___files *nameidata;
	struct fs_struct___files *fs;
	struct files_struct___files *files;
} RELOCATED;

#define FILES_OF(task) ((struct task_struct___files *)(task))
/* Where a field lies in the running kernel, without reading it. */
#define OFFSET_OF(type, field) bpf_core_field_offset(((type *)0)->field)
#define ADDRESS_OF(pointer, field) ((void *)(pointer) + bpf_core_field_offset((pointer)->field))

static __always_inline void *pointer_at(const void *address)
{
	void *value = NULL;

	bpf_probe_read_kernel(&value, sizeof(value), address);
	return value;
}
