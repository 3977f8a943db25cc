/*
 * What the BPF program and the recorder say to each other. Both are built together, so none of this
 * is stable, and none of it is stored: src/perfdata/offcpu.h has the file's layouts.
 */
#pragma once

#include <linux/types.h>

#include "offcpu_wire_commands.h"
#include "offcpu_wire_objects.h"
#include "offcpu_wire_python.h"

#define WIRE_MAX_KERNEL_FRAMES 128
#define WIRE_MAX_USER_FRAMES 256
#define WIRE_MAX_REGS 34
/* A perf record ends at 64 KiB, so a larger dump travels in parts. */
#define WIRE_PART_SIZE (40 * 1024)
#define WIRE_MAX_DUMP_SIZE (224 * 1024)
/* One section, all those of a record with their headers, and the one section of a WIRE_FACT. */
#define WIRE_MAX_SECTION_SIZE (16 * 1024 + 64)
#define WIRE_MAX_SECTIONS_SIZE (20 * 1024)
#define WIRE_MAX_FACT_SIZE (48 * 1024)
#define WIRE_MAX_AFFINITY_SIZE 128
/* A waker's id is its CPU above this bit, and a count below it. */
#define WIRE_WAKER_CPU_SHIFT 48
/* Entries of the map `slots` for each CPU. The loader sizes it, with one more for listings. */
#define WIRE_SLOTS_PER_CPU 4
#define WIRE_SEAT_BITS 12
#define WIRE_SEATS (1 << WIRE_SEAT_BITS)

/* Marks a key of the map `targets` as a thread's id. Other keys are processes'. */
#define WIRE_TARGET_THREAD 0x80000000U

/* Constant once loaded, so that the verifier removes what is not in use. */
struct wire_settings {
	__u64 threshold_ns;
	__u64 ns_per_sample; /* the cap on each CPU's rate; 0 keeps the threshold fixed */
	__u64 cgroup_id;     /* 0: any */
	__u64 tick_ns;
	__u32 uid;
	__u32 command_pid; /* is followed from its exec; 0 for none */
	__u32 max_dump_size;
	__u32 states;  /* a mask of 1 << enum wire_state */
	__u8 everyone; /* what the map `targets` does not name is wanted */
	__u8 by_uid, by_cpu;
	__u8 has_filter; /* by either of those, or by cgroup */
	__u8 cgroup_is_v1;
	__u8 stacks_at_switch_out;
	__u8 adopt_at_switch;	 /* where no iterator can find what already runs */
	__u8 anonymous;		 /* no command lines and no paths */
	__u8 spares_preemptions; /* most of them get no user stack */
};

struct wire_cpu {
	__u64 sample_id;
	__u64 selected;
};

/* Of the followed tasks whose addresses hash alike, one has its state in the map `seated`. */
struct wire_seat {
	__u64 owner; /* that task's address, or 0 */
	__u64 tasks;
};

struct wire_loss {
	__u64 samples, ns, threads, facts;
	__u64 execs; /* that no hook saw, which includes those that never came to their end */
};

/* The most that sampling has come to since the recorder last zeroed it. */
struct wire_sampling {
	__u64 threshold_ns, longest_unwritten_ns;
};

/* A listing has the threads whose open wait began in [from_ns, until_ns). The final one has all. */
struct wire_scope {
	__u64 from_ns, until_ns, is_final;
};

enum wire_state {
	WIRE_SLEEP,
	WIRE_UNINTERRUPTIBLE,
	WIRE_PREEMPTED,
	WIRE_STOPPED
};

enum wire_wait_flag {
	WIRE_SAMPLED = 1 << 0,
	WIRE_CLIPPED_BEGIN = 1 << 1,
	WIRE_CLIPPED_END = 1 << 2,
	WIRE_FIRST_RUN = 1 << 3,
	WIRE_THROTTLED = 1 << 4,
	WIRE_WAKER_EXITING = 1 << 5,
	WIRE_SIGNALED = 1 << 6,
	WIRE_KILLED = 1 << 7,
};

enum wire_waker_flag {
	WIRE_WAKER_KNOWN = 1 << 0,
	WIRE_WAKER_RECORDED = 1 << 1,
	WIRE_WAKER_KERNEL_THREAD = 1 << 2,
	/* A good guess, which the waker's kernel frames overrule. */
	WIRE_WAKER_IN_INTERRUPT = 1 << 3,
	WIRE_WAKER_IS_EXITING = 1 << 4,
	WIRE_WAKER_HYPERVISOR = 1 << 5,
};

/* The task that was on the CPU at a wake; or at a signal, or while another wanted the CPU. */
struct wire_waker {
	__u64 id; /* of its WIRE_WAKER record, or 0 */
	__u64 comm[2];
	__u32 pid, tid;
	__u32 flags;
};

struct wire_wait {
	__u64 begin_ns, woken_ns, period_ns, runqueue_ns;
	struct wire_waker waker;
	__u32 state, flags;
};

struct wire_totals {
	__u64 waits, off_cpu_ns, runqueue_ns, cpu_ns;
};

struct wire_kill {
	struct wire_waker sender;
	__u32 signal;
};

enum wire_ending {
	WIRE_ENDED_ALONE,
	WIRE_ENDED_PROCESS,
	WIRE_ENDED_BY_SIGNAL, /* as all the other threads of a process that ends are */
};

/* A thread's latest wait that blocked, if that was not written. Else end_ns is 0. */
struct wire_last_wait {
	__u64 begin_ns, woken_ns, end_ns;
	__u32 waker_tid, waker_flags;
};

struct wire_exit {
	struct wire_last_wait last_wait;
	__u32 status; /* as wait() gives it */
	__u8 is_of_process;
	__u8 ending;
};

enum wire_scheduler_section {
	WIRE_EXIT = 1,	/* struct wire_exit, on totals */
	WIRE_AFFINITY,	/* the kernel's mask of CPUs, on totals */
	WIRE_CPU_TAKER, /* struct wire_waker, on a wait */
};

enum wire_kind {
	WIRE_WAIT,
	WIRE_WAKER, /* the record's own ids are the woken task's */
	WIRE_TICK,
	WIRE_TOTALS,
	/* The second or a later part of a dump. These come in order, before their record. */
	WIRE_WAIT_PART,
	WIRE_OTHER_PART,
	WIRE_FACT, /* one section, and nothing else */
	WIRE_KILL, /* the record's own ids are those of the task that the signal is for */
};

/* Is followed by `size` bytes, and padding to a multiple of 8. Each wire header has its kinds. */
struct wire_section {
	__u32 kind, size;
};

#define WIRE_SECTION_SPAN(size) (sizeof(struct wire_section) + (((__u64)(size) + 7) & ~7ULL))

/* Is followed by kernel frames, user frames, the kernel's pt_regs, sections and the dump. */
struct wire_record {
	__u64 time_ns, sample_id;
	__u32 pid, tid, cpu;
	__u32 dump_size;
	__u16 kernel_size, user_size, regs_size, sections_size;
	__u8 kind;
	__u8 dump_lost;	     /* the ring had no room for it, or for a part of it */
	__u8 dump_has_holes; /* some of its pages were not in memory */
	union {
		struct wire_wait wait;
		struct wire_waker waker;
		struct wire_totals totals;
		struct wire_kill kill;
		__u64 tick_ns;
	};
};

/* A followed thread, as the iterator finds it. record.wait.begin_ns is 0 unless it is waiting. */
struct wire_listing {
	struct wire_record record;
	struct wire_totals totals;
	__u64 threshold_ns;
	__u64 stack_address, stack_size, thread_pointer;
	__u64 leaf_frame; /* the one below the kernel frames, which their walk leaves out; or 0 */
	__u64 kernel_frames[WIRE_MAX_KERNEL_FRAMES];
	__u64 regs[WIRE_MAX_REGS];
	/* record.sections_size bytes follow. */
};

struct wire_listed {
	struct wire_listing thread;
	__u8 sections[WIRE_MAX_SECTIONS_SIZE];
};
