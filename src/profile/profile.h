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
#include "perfdata/offcpu.h"
#include "profile/reason.h"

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

struct profile_frame {
	/* The function; else "[FILE+0xOFFSET]", "[unknown]" or "[cut]". Never with "_[k]". */
	const char *name;
	const struct profile_file *file; /* NULL: unmapped, or "[cut]" */
	/* In the file; the address for kernel and JIT code. Without `addresses`, the first seen. */
	uint64_t offset;
	bool kernel;
	bool named;
	bool inlined; /* into the frame before it, whose offset it shares */
	bool runtime; /* part of the C library or of a language's runtime */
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
	 * The innermost frame outside the kernel and the runtime, a script's before its
	 * interpreter's; else the nearest; or NULL.
	 */
	const struct profile_frame *site;
	const struct profile_frame *const *frames; /* root first */
};

struct former_name {
	const char *comm;
	uint64_t until_ns;
};

struct profile_thread {
	const struct profile_source *source;
	uint32_t pid, tid;
	const char *comm;			/* its last */
	ARRAY(struct former_name) former_names; /* oldest first */
	/* Sums of the samples that passed the filters. Off CPU includes run queue and idle. */
	uint64_t off_cpu_ns, runqueue_ns, idle_ns, running_ns;
	/* Counted by the recorder, whatever the filters. */
	struct {
		bool known;
		uint64_t waits, off_cpu_ns, runqueue_ns, cpu_ns;
	} exact;
	uint64_t begin_ns, end_ns; /* fork and exit, else the ends of the recording */
	bool forked, exited;	   /* within the recording */
	bool bystander;		   /* the recording has a command, and this is no part of it */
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

/* All the waits of one name, host, state, reason and stack; or such running time. */
struct profile_wait {
	const char *comm; /* at the time */
	const char *host;
	const struct profile_thread *thread; /* with `by_thread`; else the first of them */
	size_t thread_count;
	enum wait_state state; /* see profile_wait_state */
	enum reason reason;    /* REASON_CPU: running time */
	bool idle;
	bool bystander; /* as its threads are */
	const struct profile_stack *stack;
	uint64_t ns, runqueue_ns;
	uint64_t count; /* estimated where short waits were sampled */
	uint64_t longest_ns;
	ARRAY(struct profile_waker) wakers; /* largest first */
	size_t index;
};

/* One sample on the timeline. */
struct profile_span {
	const struct profile_thread *thread;
	const struct profile_wait *wait;
	/* Blocked until woken_ns, then runnable. woken_ns is end_ns where that is not known. */
	uint64_t begin_ns, woken_ns, end_ns;
	uint64_t weight_ns;	/* what it adds to the totals: its length, unless WAIT_SAMPLED */
	unsigned flags;		/* enum wait_flag */
	const char *waker_comm; /* NULL where nobody woke it */
	const struct profile_thread *waker;	 /* NULL unless it is a recorded thread */
	const struct profile_stack *waker_stack; /* NULL where none was taken */
};

struct profile_loss {
	uint64_t samples, ns; /* waits that are not in the file */
	uint64_t sideband_records, threads;
};

struct profile {
	ARRAY(struct profile_source *) sources;
	ARRAY(struct profile_thread *) threads; /* in order of appearance; some have no time */
	ARRAY(struct profile_wait *) waits;	/* largest first */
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
	const char *match;   /* an extended regular expression, tried on name, reason and frames */
	const char *exclude; /* the same */
	const char *idle;    /* the same: marks more waits as idle */
};

struct profile_options {
	struct profile_filter filter;
	bool by_thread; /* keep each thread's waits apart */
	bool addresses; /* keep each address of a function apart, as a frame of its own */
	bool inlines;
	/* Put running time among the waits. That of a recording without waits always is. */
	bool running;
	/* In bounded memory: no threads, only the innermost frames, and at last none. */
	bool brief;
	size_t max_spans; /* of the timeline: 0 for none, SIZE_MAX for all */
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

/* Whether a name needs its host to be told apart. */
bool profile_has_several_hosts(const struct profile *profile);

/* The state's name, or "running". */
static inline const char *profile_wait_state(const struct profile_wait *wait)
{
	return wait->reason == REASON_CPU ? "running" : wait_state_name(wait->state);
}

DEFINE_CLEANUP(struct profile *, profile_free)
