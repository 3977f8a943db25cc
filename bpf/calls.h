/* Which system call a task is in, and with what arguments. */
#pragma once

#include "file_types.h"
#include "task.h"

#define CALL_NUMBERS 512

/* The numbers of x86-64 and of arm64. */
#if defined(__TARGET_ARCH_x86)
#define ON_BOTH(x86, arm64, kind) [x86] = kind,
#define ON_X86(x86, kind) [x86] = kind,
#else
#define ON_BOTH(x86, arm64, kind) [arm64] = kind,
#define ON_X86(x86, kind)
#endif

/* clang-format off */
static const __u8 call_kinds[CALL_NUMBERS] = {
	ON_BOTH(219, 128, CALL_RESTART)
	ON_BOTH(0, 63, CALL_READ)
	ON_BOTH(17, 67, CALL_READ)		/* pread64 */
	ON_BOTH(19, 65, CALL_READ)		/* readv */
	ON_BOTH(295, 69, CALL_READ)		/* preadv */
	ON_BOTH(327, 286, CALL_READ)		/* preadv2 */
	ON_BOTH(217, 61, CALL_READ)		/* getdents64 */
	ON_BOTH(45, 207, CALL_READ)		/* recvfrom */
	ON_BOTH(47, 212, CALL_READ)		/* recvmsg */
	ON_BOTH(299, 243, CALL_READ)		/* recvmmsg */
	ON_BOTH(1, 64, CALL_WRITE)
	ON_BOTH(18, 68, CALL_WRITE)		/* pwrite64 */
	ON_BOTH(20, 66, CALL_WRITE)		/* writev */
	ON_BOTH(296, 70, CALL_WRITE)		/* pwritev */
	ON_BOTH(328, 287, CALL_WRITE)		/* pwritev2 */
	ON_BOTH(44, 206, CALL_WRITE)		/* sendto */
	ON_BOTH(46, 211, CALL_WRITE)		/* sendmsg */
	ON_BOTH(307, 269, CALL_WRITE)		/* sendmmsg */
	ON_BOTH(77, 46, CALL_WRITE)		/* ftruncate */
	ON_BOTH(285, 47, CALL_WRITE)		/* fallocate */
	ON_BOTH(5, 80, CALL_ON_FILE)		/* fstat */
	ON_BOTH(8, 62, CALL_ON_FILE)		/* lseek */
	ON_BOTH(16, 29, CALL_ON_FILE)		/* ioctl */
	ON_BOTH(91, 52, CALL_ON_FILE)		/* fchmod */
	ON_BOTH(93, 55, CALL_ON_FILE)		/* fchown */
	ON_BOTH(221, 223, CALL_ON_FILE)		/* fadvise64 */
	ON_BOTH(74, 82, CALL_FSYNC)
	ON_BOTH(75, 83, CALL_FSYNC)		/* fdatasync */
	ON_BOTH(277, 84, CALL_FSYNC)		/* sync_file_range */
	ON_BOTH(306, 267, CALL_FSYNC)		/* syncfs */
	ON_BOTH(162, 81, CALL_SYNC)
	ON_BOTH(26, 227, CALL_SYNC)		/* msync */
	ON_BOTH(73, 32, CALL_FLOCK)
	ON_BOTH(72, 25, CALL_FCNTL)
	ON_BOTH(43, 202, CALL_ACCEPT)
	ON_BOTH(288, 242, CALL_ACCEPT)		/* accept4 */
	ON_BOTH(42, 203, CALL_CONNECT)
	ON_X86(232, CALL_EPOLL)
	ON_BOTH(281, 22, CALL_EPOLL)		/* epoll_pwait */
	ON_BOTH(441, 441, CALL_EPOLL2)
	ON_X86(2, CALL_PATH)			/* open */
	ON_X86(4, CALL_PATH)			/* stat */
	ON_X86(6, CALL_PATH)			/* lstat */
	ON_X86(21, CALL_PATH)			/* access */
	ON_X86(82, CALL_PATH)			/* rename */
	ON_X86(83, CALL_PATH)			/* mkdir */
	ON_X86(84, CALL_PATH)			/* rmdir */
	ON_X86(85, CALL_PATH)			/* creat */
	ON_X86(86, CALL_PATH)			/* link */
	ON_X86(87, CALL_PATH)			/* unlink */
	ON_X86(89, CALL_PATH)			/* readlink */
	ON_X86(90, CALL_PATH)			/* chmod */
	ON_BOTH(76, 45, CALL_PATH)		/* truncate */
	ON_BOTH(257, 56, CALL_PATH_AT)		/* openat */
	ON_BOTH(437, 437, CALL_PATH_AT)		/* openat2 */
	ON_BOTH(258, 34, CALL_PATH_AT)		/* mkdirat */
	ON_BOTH(262, 79, CALL_PATH_AT)		/* newfstatat */
	ON_BOTH(263, 35, CALL_PATH_AT)		/* unlinkat */
	ON_BOTH(264, 38, CALL_PATH_AT)		/* renameat */
	ON_BOTH(316, 276, CALL_PATH_AT)		/* renameat2 */
	ON_BOTH(265, 37, CALL_PATH_AT)		/* linkat */
	ON_BOTH(267, 78, CALL_PATH_AT)		/* readlinkat */
	ON_BOTH(268, 53, CALL_PATH_AT)		/* fchmodat */
	ON_BOTH(269, 48, CALL_PATH_AT)		/* faccessat */
	ON_BOTH(439, 439, CALL_PATH_AT)		/* faccessat2 */
	ON_BOTH(332, 291, CALL_PATH_AT)		/* statx */
	ON_X86(7, CALL_POLL)
	ON_BOTH(271, 73, CALL_PPOLL)
	ON_X86(23, CALL_SELECT)
	ON_BOTH(270, 72, CALL_PSELECT)
	ON_BOTH(202, 98, CALL_FUTEX)
	ON_BOTH(449, 449, CALL_FUTEX2)		/* futex_waitv */
	ON_BOTH(455, 455, CALL_FUTEX2)		/* futex_wait */
	ON_BOTH(35, 101, CALL_NANOSLEEP)
	ON_BOTH(230, 115, CALL_CLOCK_NANOSLEEP)
	ON_BOTH(61, 260, CALL_WAIT4)
	ON_BOTH(247, 95, CALL_WAITID)
	ON_X86(58, CALL_FORK)			/* vfork */
	ON_BOTH(56, 220, CALL_FORK)		/* clone */
	ON_BOTH(435, 435, CALL_FORK)		/* clone3 */
	ON_X86(34, CALL_SIGNAL)			/* pause */
	ON_BOTH(128, 137, CALL_SIGNAL)		/* rt_sigtimedwait */
	ON_BOTH(130, 133, CALL_SIGNAL)		/* rt_sigsuspend */
	ON_BOTH(65, 193, CALL_IPC)		/* semop */
	ON_BOTH(220, 192, CALL_IPC)		/* semtimedop */
	ON_BOTH(69, 189, CALL_IPC)		/* msgsnd */
	ON_BOTH(70, 188, CALL_IPC)		/* msgrcv */
	ON_BOTH(242, 182, CALL_IPC)		/* mq_timedsend */
	ON_BOTH(243, 183, CALL_IPC)		/* mq_timedreceive */
	ON_BOTH(208, 4, CALL_ASYNC_IO)		/* io_getevents */
	ON_BOTH(333, 292, CALL_ASYNC_IO)	/* io_pgetevents */
	ON_BOTH(426, 426, CALL_ASYNC_IO)	/* io_uring_enter */
};
/* clang-format on */

#if defined(__TARGET_ARCH_x86)

#define TS_COMPAT 0x2
/* di, si, dx, r10, r8 and r9. */
#define ARGUMENT_REGS 14, 13, 12, 7, 9, 8

static __always_inline bool call_is_32_bit(struct task_struct *task, UNUSED struct pt_regs *regs)
{
	return BPF_CORE_READ(FILES_OF(task), thread_info.status) & TS_COMPAT;
}

#else

#define REG_PSTATE 33
#define PSR_MODE32_BIT 0x10
/* The first is orig_x0. */
#define ARGUMENT_REGS 34, 1, 2, 3, 4, 5

static __always_inline bool call_is_32_bit(UNUSED struct task_struct *task, struct pt_regs *regs)
{
	return user_reg(regs, REG_PSTATE) & PSR_MODE32_BIT;
}

#endif

/* Fills in the kind and the arguments. */
static __always_inline void call_read(struct task_struct *task, struct wire_call *call)
{
	const int argument_regs[] = { ARGUMENT_REGS };
	struct pt_regs *regs = user_regs_of(task);
	long number = syscall_number(regs);

	if (number < 0) {
		call->kind = CALL_NONE;
		return;
	}

	__u64 index = number;
	if (call_is_32_bit(task, regs))
		return;
	OPAQUE(index);
	if (index >= CALL_NUMBERS)
		return;
	call->kind = call_kinds[index];
#pragma unroll
	for (int i = 0; i < 6; i++)
		call->args[i] = user_reg(regs, argument_regs[i]);
}
