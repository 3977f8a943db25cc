#include "profile/reason.h"

#include <fnmatch.h>

#include "base/text.h"

static const char *const names[REASON_COUNT] = {
	[REASON_OTHER] = "other",
	[REASON_CPU] = "cpu",
	[REASON_RUN_QUEUE] = "run queue",
	[REASON_THROTTLED] = "cgroup throttling",
	[REASON_STOPPED] = "stopped",
	[REASON_FUTEX] = "futex",
	[REASON_SLEEP] = "sleep",
	[REASON_CHILD] = "child",
	[REASON_SIGNAL] = "signal",
	[REASON_POLL] = "poll",
	[REASON_PIPE] = "pipe",
	[REASON_SOCKET] = "socket",
	[REASON_ACCEPT] = "accept",
	[REASON_TERMINAL] = "terminal",
	[REASON_EVENT] = "event",
	[REASON_IPC] = "ipc",
	[REASON_FILE_LOCK] = "file lock",
	[REASON_FSYNC] = "fsync",
	[REASON_DISK_READ] = "disk read",
	[REASON_DISK_WRITE] = "disk write",
	[REASON_DISK] = "disk",
	[REASON_JOURNAL] = "journal",
	[REASON_REMOTE_FILE] = "remote file",
	[REASON_ASYNC_IO] = "async io",
	[REASON_PAGE_FAULT] = "page fault",
	[REASON_MEMORY] = "memory",
	[REASON_KERNEL_LOCK] = "kernel lock",
	[REASON_RCU] = "rcu",
	[REASON_KERNEL_WORK] = "kernel work",
	[REASON_KERNEL_IDLE] = "kernel idle",
	[REASON_UNEXPLAINED] = "unexplained",
};

struct rule {
	enum reason reason; /* REASON_OTHER: the rule only marks */
	unsigned marks;
	const char *patterns; /* shell patterns, with a space between two */
};

/*
 * Strongest first: what the program asked for (fsync) says more than how it ends (a disk wait).
 * Each has several names, since kernels rename and inline functions, and the stack of a wait that
 * is still open lacks the scheduler's own.
 */
static const struct rule kernel_rules[] = {
	{ REASON_STOPPED, 0, "do_freezer_trap __refrigerator" },
	{ REASON_THROTTLED, 0,
	  "blkcg_maybe_throttle_* *mem_cgroup_handle_over_high throttle_cfs_task_work" },
	{ REASON_FSYNC, 0,
	  "sys_fsync sys_fdatasync sys_sync sys_syncfs sys_msync sys_sync_file_range* do_fsync "
	  "vfs_fsync* ext4_sync_file btrfs_sync_file *_file_fsync blkdev_fsync" },
	{ REASON_MEMORY, 0,
	  "try_to_free_pages try_to_free_mem_cgroup_pages try_to_compact_pages reclaim_throttle "
	  "__alloc_pages_slowpath mempool_alloc*" },
	{ REASON_PAGE_FAULT, 0,
	  "*handle_mm_fault do_user_addr_fault *exc_page_fault do_page_fault do_mem_abort "
	  "filemap_fault handle_userfault" },
	{ REASON_REMOTE_FILE, 0,
	  "nfs_* nfs4_* rpc_wait_bit_killable request_wait_answer *fuse_simple_request "
	  "fuse_file_*_iter p9_client_* cifs_* ceph_*" },
	{ REASON_DISK_WRITE, 0, "balance_dirty_pages*" },
	{ REASON_JOURNAL, 0,
	  "jbd2_log_wait_commit jbd2_journal_commit_transaction wait_transaction_* "
	  "start_this_handle do_get_write_access xlog_* xfs_log_force* btrfs_commit_transaction "
	  "wait_current_trans jbd2_journal_stop" },
	{ REASON_FILE_LOCK, 0,
	  "sys_flock fcntl_setlk* do_lock_file_wait locks_lock_inode_wait *_lock_inode_wait "
	  "__break_lease" },
	{ REASON_RCU, 0, "*synchronize_rcu* *synchronize_srcu* rcu_barrier __wait_rcu_gp" },
	{ REASON_KERNEL_LOCK, 0,
	  "mutex_lock* __mutex_lock* rwsem_down_* down_read* down_write* percpu_rwsem_wait "
	  "d_alloc_parallel" },
	{ REASON_KERNEL_WORK, 0,
	  "*flush_work* stop_one_cpu sched_exec affine_move_task *set_cpus_allowed_ptr "
	  "call_usermodehelper_exec *lru_add_drain_all" },
	{ REASON_DISK_READ, 0,
	  "filemap_read filemap_get_pages generic_file_buffered_read* *_file_read_iter "
	  "blkdev_read_iter page_cache_*_ra page_cache_ra_* do_read_cache_* ext4_bread* "
	  "ext4_read_bh* __ext4_get_inode_loc __ext4_find_entry __bread_gfp xfs_buf_read_map" },
	{ REASON_DISK_WRITE, 0,
	  "*_file_write_iter *_buffered_write_iter blkdev_write_iter *_wait_writeback "
	  "wait_on_page_writeback *write_and_wait_range do_writepages wb_wait_for_completion" },
	{ REASON_FUTEX, 0, "sys_futex* do_futex futex_wait* __futex_wait futex_lock_pi" },
	{ REASON_SLEEP, 0, "sys_nanosleep* sys_clock_nanosleep* hrtimer_nanosleep* do_nanosleep" },
	{ REASON_CHILD, 0,
	  "sys_wait4 sys_waitid sys_waitpid do_wait kernel_wait4 sys_vfork wait_for_vfork_done "
	  "kernel_clone" },
	{ REASON_SIGNAL, 0,
	  "sys_pause sys_rt_sigsuspend sys_rt_sigtimedwait* sigsuspend do_sigtimedwait "
	  "signalfd_read*" },
	{ REASON_POLL, MARK_EVENT_LOOP, "sys_epoll_*wait* do_epoll_wait ep_poll" },
	{ REASON_POLL, 0,
	  "sys_poll sys_ppoll* sys_select sys_pselect6* do_sys_poll do_restart_poll do_select "
	  "core_sys_select" },
	{ REASON_PIPE, 0,
	  "*pipe_read *pipe_write fifo_open pipe_wait* wait_for_partner splice_from_pipe_next" },
	{ REASON_ACCEPT, 0, "sys_accept* do_accept inet_csk_accept unix_accept" },
	{ REASON_SOCKET, 0,
	  "sys_connect sys_recv* sys_send* sock_read_iter sock_write_iter *sock_recvmsg "
	  "*sock_sendmsg sk_wait_data sk_stream_wait_* unix_stream_* __skb_wait_for_more_packets" },
	{ REASON_TERMINAL, 0, "n_tty_read n_tty_write tty_read tty_wait_until_sent" },
	{ REASON_EVENT, 0,
	  "eventfd_read timerfd_read* inotify_read fanotify_read fuse_dev_do_read devkmsg_read "
	  "do_syslog" },
	{ REASON_IPC, 0,
	  "sys_semop sys_semtimedop *do_semtimedop sys_msgrcv sys_msgsnd do_msgrcv do_msgsnd "
	  "sys_mq_timed* do_mq_timed*" },
	{ REASON_ASYNC_IO, 0,
	  "sys_io_uring_enter io_cqring_wait sys_io_*getevents do_io_getevents read_events "
	  "sys_io_destroy exit_aio" },
	{ REASON_DISK, 0,
	  "io_schedule* *folio_wait_bit* wait_on_page_bit* __folio_lock* __lock_page* "
	  "__wait_on_buffer __lock_buffer submit_bio* blk_mq_get_tag *iomap_dio_rw blk_io_schedule "
	  "wait_for_completion_io* xfs_buf_iowait" },
	{ REASON_OTHER, MARK_EXIT, "do_exit do_group_exit mm_release exit_mm_release" },
	{ REASON_OTHER, MARK_KERNEL_THREAD, "kthread kthreadd io_wq*_worker io_sq_thread" },
};

/* Their reasons count only where the kernel's frames are missing or have no names. */
static const struct rule user_rules[] = {
	{ REASON_FUTEX, MARK_LOCK,
	  "*pthread_mutex_lock *pthread_mutex_timedlock *pthread_mutex_clocklock* "
	  "*pthread_rwlock_*lock __lll_lock_wait_private take_gil "
	  "PyEval_RestoreThread PyEval_AcquireThread ObjectMonitor::enter* "
	  "*[Mm]utex::lock_contended *RwLock::*_contended parking_lot::raw_mutex::* "
	  "PGSemaphoreLock java.*.ReentrantLock.lock* java.*.ReentrantReadWriteLock$*Lock.lock*" },
	{ REASON_FUTEX, MARK_JOIN, "*pthread_*join* std::thread::join* uv_thread_join" },
	{ REASON_FUTEX, MARK_PARKED,
	  "*pthread_cond_*wait* cnd_wait cnd_timedwait std::condition_variable::wait* "
	  "uv_cond_*wait uv_sem_wait g_cond_wait* gomp_*barrier_wait* runtime.note*sleep* "
	  "std::thread::park* std::thread::*::park* std::sys::*::[Cc]ondvar::wait* "
	  "parking_lot::condvar::* PosixSemaphore::wait*" },
	{ REASON_OTHER, MARK_SLEEP, "JVM_Sleep* JavaThread::sleep*" },
	{ REASON_OTHER, MARK_CHORES, "runtime.sysmon" },
	{ REASON_FSYNC, 0, "fsync fdatasync" },
	{ REASON_FILE_LOCK, 0, "flock lockf lockf64" },
	{ REASON_SLEEP, 0, "nanosleep clock_nanosleep __nanosleep __clock_nanosleep usleep" },
	{ REASON_CHILD, 0, "wait3 wait4 waitpid waitid __wait4 vfork __vfork" },
	{ REASON_SIGNAL, 0, "pause sigsuspend sigwait sigtimedwait __sigsuspend __sigtimedwait" },
	{ REASON_POLL, MARK_EVENT_LOOP, "epoll_wait epoll_pwait epoll_pwait2" },
	{ REASON_POLL, 0, "poll ppoll select pselect __poll __select" },
	{ REASON_ACCEPT, 0, "accept accept4" },
	{ REASON_SOCKET, 0, "connect recv recvfrom recvmsg send sendto sendmsg" },
};

const char *reason_name(enum reason reason)
{
	return names[(unsigned)reason < REASON_COUNT ? reason : REASON_OTHER];
}

static bool matches(const char *patterns, const char *name)
{
	while (*patterns) {
		size_t length = strcspn(patterns, " ");

		if (*patterns == '*' || *patterns == *name) {
			char pattern[64] = { 0 };

			memcpy(pattern, patterns, MIN(length, sizeof(pattern) - 1));
			if (fnmatch(pattern, name, 0) == 0)
				return true;
		}
		patterns += length + (patterns[length] == ' ');
	}
	return false;
}

/* "__x64_sys_fsync" and "ksys_sync" are system calls, whatever the architecture. */
static const char *without_syscall_wrapper(const char *name)
{
	const char *call = strstr(name, "_sys_");

	if (call && starts_with(name, "__"))
		return call + 1;
	return starts_with(name, "ksys_") ? name + 1 : name;
}

struct clues clues_of_function(const char *name, bool kernel)
{
	const struct rule *rules = kernel ? kernel_rules : user_rules;
	size_t count = kernel ? COUNT_OF(kernel_rules) : COUNT_OF(user_rules);
	size_t strongest = count + (kernel ? COUNT_OF(user_rules) : 0);
	char plain[128] = { 0 };

	/* Without a compiler's ".isra.0" or a library's "@GLIBC_2.34". */
	name = kernel ? without_syscall_wrapper(name) : name;
	memcpy(plain, name, MIN(strcspn(name, kernel ? "." : "@"), sizeof(plain) - 1));
	for (size_t i = 0; i < count; i++)
		if (matches(rules[i].patterns, plain))
			return (struct clues){
				.strength = rules[i].reason ? (uint8_t)(strongest - i) : 0,
				.reason = (uint8_t)rules[i].reason,
				.marks = (uint8_t)rules[i].marks,
			};
	return (struct clues){ 0 };
}

void clues_add(struct clues *sum, struct clues more)
{
	sum->marks |= more.marks;
	if (more.strength > sum->strength) {
		sum->strength = more.strength;
		sum->reason = more.reason;
	}
}

enum reason reason_of_wait(struct clues clues, enum wait_state state, unsigned wait_flags)
{
	if (state == WAIT_PREEMPTED)
		return wait_flags & WAIT_THROTTLED ? REASON_THROTTLED : REASON_RUN_QUEUE;
	if (state == WAIT_STOPPED)
		return REASON_STOPPED;
	if (state == WAIT_SLEEP && clues.marks & MARK_KERNEL_THREAD)
		return REASON_KERNEL_IDLE;
	return clues.reason == REASON_FUTEX && clues.marks & MARK_SLEEP ? REASON_SLEEP
									: clues.reason;
}
