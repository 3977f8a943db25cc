/* The kernel's types, cut down to the fields that we read. CO-RE finds where they really are. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

/* Unit tests run the hooks as plain C, with their own versions of these. */
#ifdef __bpf__
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define RELOCATED __attribute__((preserve_access_index))
#define READ_ONLY const volatile

/* The top `bits` of the pointer's low half times `factor`. In C that takes nine instructions. */
#define pointer_hash(pointer, factor, bits)                              \
	({                                                               \
		__u64 hash;                                              \
		asm("r1 = %1; w1 = w1; w1 *= %2; w1 >>= %3; %0 = r1"     \
		    : "=r"(hash)                                         \
		    : "r"(pointer), "i"((int)(factor)), "i"(32 - (bits)) \
		    : "r1");                                             \
		hash;                                                    \
	})

/* The same address, which the verifier now takes for a number, as a global function needs. */
static __always_inline void *untyped(const void *pointer)
{
	asm("%0 = le64 %0" : "+r"(pointer));
	return (void *)pointer;
}
#endif

#define TASK_INTERRUPTIBLE 0x1
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED 0x4
#define TASK_TRACED 0x8
#define TASK_DEAD 0x80
#define TASK_WAKING 0x200
#define TASK_NOLOAD 0x400
#define TASK_RTLOCK_WAIT 0x1000
#define TASK_FROZEN 0x8000

#define PF_EXITING 0x4
#define PF_IO_WORKER 0x10
#define PF_SIGNALED 0x400
#define PF_KTHREAD 0x200000

#define SIGNAL_GROUP_EXIT 0x4
#define TRACE_SIGNAL_DELIVERED 0
#define SIGNAL_BIT(signal) (1ULL << (((signal)-1) & 63))
#define KILL_SIGNAL SIGNAL_BIT(9)
/* HUP, INT, QUIT, ABRT, KILL, ALRM and TERM: those that a process is asked to end with. */
#define ENDING_SIGNALS                                                                 \
	(SIGNAL_BIT(1) | SIGNAL_BIT(2) | SIGNAL_BIT(3) | SIGNAL_BIT(6) | KILL_SIGNAL | \
	 SIGNAL_BIT(14) | SIGNAL_BIT(15))

#define UNUSED __attribute__((unused))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

struct pt_regs {
	unsigned long orig_ax; /* x86 */
	int syscallno;	       /* arm64 */
} RELOCATED;

struct upid {
	int nr;
	struct pid_namespace *ns;
} RELOCATED;

struct pid {
	unsigned int level;
	struct upid numbers[1];
} RELOCATED;

struct mm_struct {
	unsigned long end_code, start_stack;
	struct file *exe_file;
} RELOCATED;

typedef struct {
	unsigned int val;
} RELOCATED kuid_t;

struct cred {
	kuid_t uid, euid;
} RELOCATED;

struct kernfs_node {
	__u64 id;
} RELOCATED;

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
} RELOCATED;

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
} RELOCATED;

struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
} RELOCATED;

enum cgroup_subsys_id {
	perf_event_cgrp_id, /* NOLINT: the kernel's name */
};

struct thread_info {
	__u32 cpu;
	__u64 preempt_count; /* arm64 */
} RELOCATED;

struct thread_struct {
	unsigned long fsbase; /* x86 */
	struct {
		unsigned long tp_value;
	} RELOCATED uw; /* arm64 */
} RELOCATED;

struct rq {
	__u64 prev_steal_time_rq;
} RELOCATED;

struct cfs_rq {
	int throttle_count;
	struct rq *rq;
} RELOCATED;

struct sched_entity {
	__u64 sum_exec_runtime, prev_sum_exec_runtime;
	struct cfs_rq *cfs_rq;
} RELOCATED;

struct cpumask {
	unsigned long bits[1];
} RELOCATED;

typedef struct {
	unsigned long sig[1];
} RELOCATED sigset_t___kernel;

struct sigpending {
	sigset_t___kernel signal;
} RELOCATED;

struct list_head {
	struct list_head *next;
};

struct signal_struct {
	struct list_head thread_head;
	struct task_struct *curr_target;
	struct sigpending shared_pending;
	int group_exit_code;
	unsigned int flags;
} RELOCATED;

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state;
	void *stack;
	unsigned int flags;
	int on_cpu;
	struct sched_entity se;
	struct cpumask cpus_mask;
	struct mm_struct *mm;
	int exit_state, exit_code;
	int pid;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct list_head thread_node;
	const struct cred *real_cred;
	char comm[16];
	struct signal_struct *signal;
	sigset_t___kernel blocked;
	struct sigpending pending;
	struct css_set *cgroups;
	__u64 self_exec_id;
	struct thread_struct thread;
} RELOCATED;

/* Before 5.14 and 5.16. */
struct task_struct___old {
	long state;
	unsigned int cpu;
} RELOCATED;

struct bpf_iter_meta {
	struct seq_file *seq;
} RELOCATED;

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
} RELOCATED;

/*
 * Each hook exists in two forms, from one source. A `typed` one has its types from the kernel's
 * BTF: it loads fields directly and keeps its threads in task storage. The other reads through a
 * helper and uses a hash. `typed` is always a constant.
 */
#define FIELD(typed, pointer, field) ((typed) ? (pointer)->field : BPF_CORE_READ(pointer, field))

/* Hides from the compiler what it knows of a value, so that the bounds check after it stays. */
#define OPAQUE(value) asm volatile("" : "+r"(value))
