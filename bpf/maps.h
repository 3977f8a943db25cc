/* All that the program keeps. The loader sizes the maps that have no max_entries here. */
#pragma once

#include "kernel.h"
#include "offcpu_wire.h"
#include "sampling.h"
#include "slots.h"

#define SAVED_FRAMES 64
#define STINTS 64
#define WAKE_SITE_STACK_WORDS 64

/* What a common switch touches comes first. */
struct thread {
	__u64 left_ns; /* 0 while it runs, and in a wait that is not wanted */
	__u64 woken_ns;
	struct strata strata;
	struct wire_totals totals; /* cpu_ns is the kernel's count when we met the thread */
	__u32 pid, tid;		   /* in the recorder's pid namespace */
	__u16 left_cpu;
	__u8 timed_out; /* its last blocked wait was a long one that a timer ended */
	__u8 state, flags;
	__u8 running;
	__u8 totals_sent, is_forgotten;
	struct wire_waker waker;
	__u64 outside_waker;
	struct wire_last_wait last_wait;
	__u64 usual_blocked_ns;
	struct preempted preempted;
	__u64 last_signal_ns, last_signal;
	__u64 exec_id;	      /* the kernel's count, as of the last exec that was told of */
	__u64 counted_execs;  /* the same, as of the last that was told of or counted as unseen */
	__u64 judged_cgroups; /* the css_set that in_cgroup is the answer for */
	__u64 in_cgroup;
};

struct saved_frames {
	__u64 kernel[SAVED_FRAMES], user[SAVED_FRAMES];
	__u32 kernel_size, user_size;
};

/* Tells the wakes of one broadcast, which can share a stack. */
struct wake_site {
	__u64 task, kernel_sp;
	__u64 user_state; /* a hash */
};

struct stint {
	__u64 end_ns, length_ns;
	__u64 stolen_ns; /* from the CPU, in all, by its end */
	struct wire_waker task;
};

struct cpu_state {
	__u64 switch_ns, switch_to; /* of the last switch away from a followed task */
	struct rate rate;
	struct wake_site last_wake;
	__u64 last_wake_ns, last_waker_id, like_wakes, wakers_written;
	__u32 dice, stints_logged;
	struct stint stints[STINTS];
};

READ_ONLY struct wire_settings settings = { 0 };

/* The recorder sets these three. */
__u64 started_ns, stopped_ns;
struct wire_scope listing_scope;
struct wire_sampling sampling;
struct wire_loss loss;
__u64 threads_seeded;
struct wire_listed listed;
struct wire_seat seats[WIRE_SEATS];
/* learn_layout sets these. */
__u64 pid_namespace, regs_offset;
__u32 pid_level;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, WIRE_SEATS);
	__type(key, __u32);
	__type(value, struct thread);
} seated SEC(".maps");

/* A thread whose seat is taken is in one of the next two. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} thread_storage SEC(".maps");

/* This and the next are keyed by the task's address, which an exec does not change. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 65536);
	__type(key, __u64);
	__type(value, struct thread);
} thread_hash SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u64);
	__type(value, struct saved_frames);
} frames_at_switch_out SEC(".maps");

/* Whether a process or thread that already runs is wanted. A thread's entry wins. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u32);
	__type(value, __u8);
} targets SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct wire_cpu);
} cpus SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} rings SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cpu_state);
} cpu_states SEC(".maps");

static __always_inline struct cpu_state *this_cpu_state(void)
{
	__u32 only = 0;

	return bpf_map_lookup_elem(&cpu_states, &only);
}

static __always_inline void count_lost(__u64 ns)
{
	__sync_fetch_and_add(&loss.samples, 1);
	__sync_fetch_and_add(&loss.ns, ns);
}
