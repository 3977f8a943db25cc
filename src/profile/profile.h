/*
 * What recordings add up to: distinct waits with their stacks, wakers and threads. Every way to
 * show a recording reads this and nothing else.
 *
 * Every string is valid UTF-8 without control characters (base/text.h), so a format escapes only
 * its own syntax. Strings, files, frames and stacks are interned: equal ones are one pointer. Each
 * `index` is the item's place in its array of the profile. The profile owns everything.
 */
#pragma once

#include "base/array.h"
#include "base/log.h"
#include "base/table.h"
#include "perfdata/build_id.h"
#include "perfdata/object_kind.h"
#include "perfdata/offcpu.h"
#include "profile/reason.h"

/* It lasts until the next begins, or the recording ends. */
struct profile_phase {
	const char *name;
	uint64_t begin_ns;
};

/* What the job had to run on. Zero and NULL are unknown, or no limit. */
struct profile_cpus {
	unsigned online, allowed; /* the machine's, and those that the job may use */
	double quota;		  /* in CPUs; known only if it throttled the job */
	const char *quota_cgroup;
	uint64_t stolen_ns; /* that the hypervisor took from the job's threads */
};

/* A signal that ends a process unless it is handled. */
struct profile_kill {
	uint64_t at_ns;
	const struct profile_thread *sender; /* NULL unless it is a recorded thread */
	const char *sender_comm;	     /* or NULL */
	const struct profile_thread *target;
	int signal;
};

/* One input. Times in a profile count from the beginning of their own source. */
struct profile_source {
	const char *path;
	const char *host;    /* the label: its host name, else its path */
	const char *command; /* the recorder's command line, or "" */
	uint64_t duration_ns;
	uint64_t wall_clock_ns; /* the Unix time of its beginning; 0 if it does not say */
	uint32_t command_pid;	/* 0 without a command */
	unsigned states;	/* the mask that the recorder kept */
	bool ours;		/* has wakers, states and exact totals */
	bool cut_short;		/* the recorder did not end it */
	bool has_waits, has_running;
	const struct profile_process *command_process; /* NULL unless a command was recorded */
	ARRAY(struct profile_phase) phases;	       /* oldest first */
	ARRAY(struct profile_kill) kills;	       /* oldest first */
	uint64_t threshold_ns, highest_threshold_ns;   /* as given; as load raised it */
	uint64_t longest_unwritten_ns;		       /* of the waits that sampling left out */
	bool knows_longest_unwritten;
	struct profile_cpus cpus;
	size_t index;
};

/* A mapped file. Those with the same build id are one; without an id, those with the same path. */
struct profile_file {
	const char *path;
	struct build_id id;
	bool kernel;
	uint64_t max_offset; /* the highest of its frames' */
	size_t index;
};

enum frame_kind {
	FRAME_NATIVE,
	FRAME_SCRIPT, /* of a language's own stack: Python, Java, a goroutine */
};

struct profile_frame {
	/* The function; else "[FILE+0xOFFSET]", "[unknown]" or "[cut]". Never with "_[k]". */
	const char *name;
	const struct profile_file *file; /* NULL: unmapped, or "[cut]" */
	/* In the file; the address for kernel and JIT code. Without `addresses`, the first seen. */
	uint64_t offset;
	enum frame_kind kind;
	const char *source_file; /* NULL where unknown */
	uint32_t line;		 /* 0 where unknown */
	bool kernel;
	bool named;
	bool inlined; /* into the frame before it, whose offset it shares */
	bool runtime; /* part of the C library or of a language's runtime */
	bool library; /* somebody else's code, such as an installed package */
	bool jit;
	size_t index;
};

struct profile_stack {
	size_t index;
	size_t depth;	   /* may be 0 */
	size_t user_depth; /* the frames from here on are the kernel's */
	bool cut;	   /* frames[0] is "[cut]" */
	struct clues clues;
	/*
	 * The innermost frame that is the user's, else a library's, else the runtime's; or NULL.
	 * Any script frame comes before all native ones.
	 */
	const struct profile_frame *site;
	const char *source; /* the site's line, as "test_shop.py:42"; or NULL */
	const char *call;   /* that the program made into the C library: "getaddrinfo"; or NULL */
	const char *test;   /* that the frames show, or NULL */
	bool in_rust_test;  /* whose thread has its name, even where its frames are inlined */
	const struct profile_frame *const *frames; /* root first */
};

/* What a process runs. Interned. */
struct profile_command {
	const char *label; /* "cc1 lvm.c" */
	const char *group; /* what like commands share: "cc1" */
};

struct command_change {
	uint64_t since_ns;
	const struct profile_command *command; /* NULL where the recording does not say */
};

/* Goroutines that wait in one place. */
struct parked_goroutines {
	uint32_t count;
	const char *call, *function,
		*source; /* "sync.(*Mutex).Lock", "shop.worker", "shop.go:42" */
};

struct profile_process {
	const struct profile_source *source;
	uint32_t pid;
	const struct profile_process *parent;	   /* or NULL; its index is lower */
	const struct profile_thread *first_thread; /* the main thread, if that was recorded */
	const struct profile_command *command;	   /* its last, or NULL */
	ARRAY(struct command_change) commands;	   /* oldest first: its parent's, then each exec */
	const char *directory;			   /* where it last worked, or NULL */
	uint64_t begin_ns, end_ns;		   /* of its first and its last thread */
	bool exited;				   /* all of its threads have */
	bool of_command;			   /* it is the recorded command, or below it */
	struct {
		bool known;
		int status, signal;		     /* the status counts where the signal is 0 */
		const char *killer_comm;	     /* who sent the signal, or NULL */
		const struct profile_thread *killer; /* NULL unless it is a recorded thread */
		uint64_t killed_ns;		     /* when it was sent */
	} exit;
	ARRAY(struct parked_goroutines) parked; /* when it was last found all asleep */
	uint64_t parked_until_ns;
	size_t index;
};

struct former_name {
	const char *comm;
	uint64_t until_ns;
};

enum thread_ending {
	ENDING_UNKNOWN,
	ENDING_ALONE,	    /* it exited, and its process went on */
	ENDING_PROCESS,	    /* it called exit_group, or took the fatal signal */
	ENDING_TAKEN_ALONG, /* by another thread's */
};

struct profile_thread {
	const struct profile_source *source;
	struct profile_process *process; /* never NULL */
	uint32_t pid, tid;
	const char *comm;			/* its last */
	ARRAY(struct former_name) former_names; /* oldest first */
	/* Sums of the samples that passed the filters. Off CPU includes run queue and idle. */
	uint64_t off_cpu_ns, runqueue_ns, idle_ns, running_ns;
	/* Counted by the recorder, whatever the filters. */
	struct {
		bool known;
		uint64_t waits, off_cpu_ns, runqueue_ns, cpu_ns, stolen_ns;
	} exact;
	uint64_t begin_ns, end_ns; /* fork and exit, else the ends of the recording */
	bool forked, exited;	   /* within the recording */
	enum thread_ending ending;
	unsigned cpus_allowed;
	/* Its last blocked wait, where sampling left that out; else end_ns is 0. */
	struct {
		uint64_t begin_ns, woken_ns, end_ns;
		const struct profile_thread *waker;
	} last_wait;
	const struct profile_thread *parent; /* which forked it, or NULL */
	size_t index;
};

struct profile_waker {
	enum waker_kind kind;
	const char *comm;		   /* or "[timer]", "[interrupt]" and the like */
	uint32_t pid;			   /* 0 where it has none */
	const struct profile_stack *stack; /* of depth 0 where none was taken */
	uint64_t ns;			   /* the blocked part: without the run queue */
	uint64_t count;
};

/* What a wait was on. Interned. */
struct profile_object {
	enum object_kind kind;
	const char *name;  /* as it is shown and matched: "tcp 127.0.0.1:5432" */
	bool outgoing;	   /* a connection that the process made */
	uint64_t timer_ns; /* the length that was asked for, or 0 */
	/* Who holds the lock file, or the child that was waited for; NULL unless it is recorded. */
	const struct profile_process *process;
	const char *holder; /* the name of a lock file's holder, or NULL */
};

/* A wait's time on the objects of one name. */
struct object_share {
	const struct profile_object *object; /* the first of them */
	uint64_t ns, runqueue_ns, count, longest_ns;
};

/*
 * All the waits of one name, host, command, test, phase, state, reason and stack; or such running
 * time.
 */
struct profile_wait {
	const char *comm; /* at the time */
	const char *host;
	const struct profile_command *command; /* at the time, or NULL */
	const char *test;		       /* or NULL */
	const char *phase;		       /* that held most of each wait, or NULL */
	const char *call;		       /* its stack's; NULL unless it was blocked */
	const struct profile_thread *thread;   /* with `by_thread`; else the first of them */
	const struct profile_thread *last_thread;
	size_t thread_count;
	enum wait_state state; /* see profile_wait_state */
	enum reason reason;    /* REASON_CPU: running time */
	bool idle;
	bool filtered_out; /* only a span leads to such a wait: see `unfiltered_spans` */
	bool bystander;	   /* profile_is_bystander of its threads' processes */
	const struct profile_stack *stack;
	uint64_t ns, runqueue_ns;
	uint64_t count; /* estimated where short waits were sampled */
	uint64_t longest_ns;
	double variance;		    /* the sum of the squares of its sampled weights */
	ARRAY(struct profile_waker) wakers; /* largest first */
	ARRAY(struct object_share) objects; /* largest first */
	size_t index;
};

/* What many spans have in common, interned to keep them small. NULL is unknown, or none. */
struct span_detail {
	unsigned flags; /* enum wait_flag */
	enum waker_kind waker_kind;
	uint32_t waker_pid; /* where the waker is no recorded thread */
	/* Of a wait that rotation cut: which part this is, from 0, and the length of them all. */
	uint32_t part;
	uint64_t whole_ns;
	uint64_t
		max_runqueue_ns; /* of a sampled wait: how much of its weight is in the run queue */
	const struct profile_thread *awaited; /* whom the call itself says that it waits for */
	const char *waker_comm;
	const struct profile_stack *waker_stack;
	const struct profile_object *object;
	/* Who had the CPU while it was runnable; the thread only where that is a recorded one. */
	const char *cpu_taker_comm;
	const struct profile_thread *cpu_taker;
};

/* One sample on the timeline. */
struct profile_span {
	const struct profile_thread *thread;
	const struct profile_wait *wait;
	/* Blocked until woken_ns, then runnable. woken_ns is end_ns where that is not known. */
	uint64_t begin_ns, woken_ns, end_ns;
	const struct span_detail *detail; /* never NULL */
	uint64_t weight_ns; /* what it adds to the totals: its length, unless WAIT_SAMPLED */
	const struct profile_thread *waker; /* NULL unless it is a recorded thread */
};

struct profile_loss {
	uint64_t samples, ns; /* waits that are not in the file */
	uint64_t sideband_records, threads;
};

struct profile {
	ARRAY(struct profile_source *) sources;
	ARRAY(struct profile_process *) processes; /* in order of appearance */
	ARRAY(struct profile_thread *) threads;	   /* in order of appearance; some have no time */
	ARRAY(struct profile_wait *) waits;	   /* largest first */
	ARRAY(struct profile_stack *) stacks;
	ARRAY(struct profile_frame *) frames;
	ARRAY(struct profile_file *) files;
	ARRAY(struct profile_span) spans; /* by source, then thread, then time */
	uint64_t spans_dropped;		  /* the shortest, to stay within `max_spans` */

	uint64_t duration_ns; /* the sum of the sources', within --time */
	uint64_t off_cpu_ns, runqueue_ns, idle_ns, running_ns;
	uint64_t cut_ns; /* of the waits whose stack is cut */
	struct profile_loss lost;
	/* What the files hold. No filter applies to losses, so they are a share of this. */
	struct {
		uint64_t samples, off_cpu_ns;
	} unfiltered;
	bool cut_short; /* one of the sources was */
	bool filtered;
	struct profile_store *store;
};

/* Zeroed keeps everything. Strings are as the user typed them. */
struct profile_filter {
	const char *comms;   /* "make,cc1" */
	const char *pids;    /* "12,13" */
	const char *tids;    /* "12,13" */
	const char *states;  /* "sleep,preempted" */
	const char *time;    /* "1.5s,3s", from the recording's beginning; either may be left out */
	const char *match;   /* an extended regular expression, as in matcher.h */
	const char *exclude; /* the same */
	const char *idle;    /* the same: marks more waits as idle */
};

struct profile_options {
	struct profile_filter filter;
	bool by_thread; /* keep each thread's waits apart */
	bool addresses; /* keep each address of a function apart, as a frame of its own */
	bool inlines;
	bool stored_names_only; /* opens none of the recorded programs' files */
	/* Put running time among the waits. That of a recording without waits always is. */
	bool running;
	/*
	 * May be NULL. Sees every span before filters apply and sums are made, and corrects `idle`,
	 * which says for each span what its stack suggests.
	 */
	struct error *(*judge_idle)(const struct profile *profile, bool *idle);
	size_t max_spans;      /* of the timeline: 0 for none, SIZE_MAX for all */
	bool unfiltered_spans; /* of the filters, only --time applies to the timeline */
	const char *symfs;
	const char *cache_dir; /* NULL: the default */
	const struct log *log;
	void (*progress)(void *context, uint64_t done, uint64_t total);
	void *progress_context;
};

/* Reads recordings or archives ("-" is standard input) and merges them. */
struct error *profile_load(const char *const *paths, size_t count,
			   const struct profile_options *options, struct profile **out);
void profile_free(struct profile *profile);

/* The name that the thread had at that time, and since when. */
const char *profile_thread_name(const struct profile_thread *thread, uint64_t at_ns,
				uint64_t *since_ns /* may be NULL */);

/* Whether it was started by that process, or by one below it. */
bool profile_process_is_below(const struct profile_process *process,
			      const struct profile_process *ancestor);
/* What the process ran at that time, or NULL. */
const struct profile_command *profile_command_at(const struct profile_process *process,
						 uint64_t at_ns);
/* The phase at that time, or NULL before the first. */
const struct profile_phase *profile_phase_at(const struct profile_source *source, uint64_t at_ns);
uint64_t profile_phase_end(const struct profile_source *source, const struct profile_phase *phase);

/* The recording has a command, and this is no part of it. */
static inline bool profile_is_bystander(const struct profile_process *process)
{
	return process->source->command_process && !process->of_command;
}

/* Its command's label, else its thread's name. */
static inline const char *profile_wait_label(const struct profile_wait *wait)
{
	return wait->command ? wait->command->label : wait->comm;
}

static inline const char *profile_process_label(const struct profile_process *process)
{
	return process->command ? process->command->label : process->first_thread->comm;
}

static inline bool profile_wait_is_for_lock(const struct profile_wait *wait)
{
	if (wait->reason == REASON_FUTEX)
		return wait->stack->clues.marks & MARK_LOCK;
	return wait->reason == REASON_FILE_LOCK || wait->reason == REASON_KERNEL_LOCK;
}

/* Whether a name needs its host to be told apart. */
bool profile_has_several_hosts(const struct profile *profile);

/* The state's name, or "running". */
static inline const char *profile_wait_state(const struct profile_wait *wait)
{
	return wait->reason == REASON_CPU ? "running" : wait_state_name(wait->state);
}

DEFINE_CLEANUP(struct profile *, profile_free)
