/*
 * liboffcpu: record where a program waits, from within it; read such a recording; add build ids
 * to any perf.data. Build with `pkg-config --cflags --libs offcpu`.
 *
 * The library never prints, exits or installs a signal handler, and its threads take no signals.
 *
 * A function that can fail returns a `struct offcpu_error *`, which is NULL on success and else
 * the caller's to free. A struct that the caller fills starts with its own size, and zero is the
 * default of every other field:
 *
 *     struct offcpu_record_options options = { .size = sizeof(options), .output = "perf.data" };
 *
 * Structs only ever grow at their end, so a program keeps working with later releases.
 */
#ifndef OFFCPU_H
#define OFFCPU_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Such as "0.2.0". */
const char *offcpu_version(void);

/* ---- Errors and warnings ---- */

struct offcpu_error;

/* One sentence with the cause and, where there is one, the remedy. */
const char *offcpu_error_message(const struct offcpu_error *error);
/* The errno behind it, or 0. */
int offcpu_error_errno(const struct offcpu_error *error);
/* For a tool of yours that fails. Copies the message, and never gives NULL. */
struct offcpu_error *offcpu_error_new(const char *message);
void offcpu_error_free(struct offcpu_error *error);

/* Is told when a result is worse than asked for. May be called from any thread. */
typedef void offcpu_warning_fn(void *context, const char *message);

/* ---- A tool of your own ---- */

/* One record of the stream. It is borrowed for the call. */
struct offcpu_record {
	const struct perf_event_header *header; /* the whole record, as perf.data has it */
	const char *event;			/* the name of its event, or "" */
	uint64_t time_ns;			/* 0 where it has none */
	uint32_t pid, tid;			/* UINT32_MAX where it has none */
	/* Of a sample; for the event "offcpu-time", its nanoseconds off CPU. Else 0. */
	uint64_t period;
};

/* The rest of the chain. */
struct offcpu_delegate;

/*
 * Passes on the record that the tool was given, or another whole record of the same event and
 * byte order. A tool may call it any number of times; without a call, the record is dropped.
 */
struct offcpu_error *offcpu_pass(struct offcpu_delegate *delegate,
				 const struct perf_event_header *header);

/*
 * Sees the kernel's records (PERF_RECORD_*) in the order in which they are written, after stacks
 * are unwound and build ids added. While recording, it runs on a thread of the library's.
 */
struct offcpu_tool {
	size_t size;
	struct offcpu_error *(*record)(void *context, const struct offcpu_record *record,
				       struct offcpu_delegate *delegate);
	/* After the last record. May be NULL. */
	struct offcpu_error *(*finish)(void *context);
	void *context;
};

/* ---- Waits ---- */

/* All the waits of one thread with one phase, state, reason and stack. Strings are printable UTF-8.
 */
struct offcpu_wait {
	const char *comm;
	uint32_t pid, tid;
	const char *state;  /* "sleep", "uninterruptible", "preempted" or "stopped" */
	const char *reason; /* "futex", "fsync" and the like, as `offcpu-rec report` names them */
	uint64_t ns, runqueue_ns, longest_ns; /* ns includes runqueue_ns */
	uint64_t count;			      /* an estimate where short waits were sampled */
	const char *const *stack;	      /* functions, root first */
	size_t depth, user_depth;	      /* those from user_depth on are the kernel's */
	const char *woken_by; /* the thread, "[timer]" or the like that ended most of it; or NULL */
	bool idle;	      /* by the rule of `offcpu-rec report`; but see offcpu_stop */
	const char *phase;    /* that held most of each wait, or NULL */
};

struct offcpu_waits;

/* Largest first; NULL past the last. It lives as long as waits. */
const struct offcpu_wait *offcpu_waits_at(const struct offcpu_waits *waits, size_t index);
uint64_t offcpu_waits_duration_ns(const struct offcpu_waits *waits);
/* Time off CPU that could not be recorded, and so is in no wait. */
uint64_t offcpu_waits_lost_ns(const struct offcpu_waits *waits);
void offcpu_waits_free(struct offcpu_waits *waits);

/* ---- Recording ---- */

/* A perf event that would not open, or whose ring could not be mapped. */
struct offcpu_open_failure {
	const char *event;
	int cpu;
	int error; /* an errno */
	bool mapping;
	/* A fallback may change these two, but not the attr's sample layout or clock. */
	struct perf_event_attr *attr;
	size_t *ring_pages; /* a power of two */
};

/* True asks for a retry, of which there are at most 64. Runs within offcpu_start, on its thread. */
typedef bool offcpu_fallback_fn(void *context, const struct offcpu_open_failure *failure);

/* Raises the soft limit on open files, drops attr bits that are refused, and halves rings. */
bool offcpu_default_fallback(void *context, const struct offcpu_open_failure *failure);

struct offcpu_record_options {
	size_t size;
	pid_t pid;	    /* the process to follow, with all that it starts; 0: this one */
	const char *output; /* a perf.data to write too; NULL: none, and the cache is left alone */
	/* Waits this long are exact, and shorter ones sampled. 0: 1 ms, raised under load. */
	uint64_t threshold_ns;
	size_t ring_pages;	 /* of each CPU, a power of two; 0: by the number of CPUs */
	const char *buildid_dir; /* NULL: $PERF_BUILDID_DIR, else ~/.debug */
	const struct offcpu_tool *tool;
	offcpu_fallback_fn *fallback; /* NULL: offcpu_default_fallback */
	offcpu_warning_fn *warn;
	void *context;	/* for fallback and warn */
	bool no_labels; /* keep no command lines, directories, or what waits were on */
};

struct offcpu_recording;

/* Needs root, or CAP_BPF and CAP_PERFMON. options may be NULL, and is copied. */
struct offcpu_error *offcpu_start(const struct offcpu_record_options *options,
				  struct offcpu_recording **recording);
/*
 * Frees the recording, even on failure. Waits that are still open count. waits may be NULL.
 * No timeline is kept, so `idle` is by each wait's own stack and waker; offcpu_read of the output
 * also asks the critical path.
 */
struct offcpu_error *offcpu_stop(struct offcpu_recording *recording, struct offcpu_waits **waits);

/*
 * Begins a phase, which lasts until the next, in every recording that this process is part of: its
 * own, or that of an `offcpu-rec` around it. Without one it does nothing. It needs no privilege.
 * The first 200 bytes of the name are kept.
 */
struct offcpu_error *offcpu_phase(const char *name);

/* ---- Files ---- */

struct offcpu_file_options {
	size_t size;
	const char *buildid_dir; /* NULL: $PERF_BUILDID_DIR, else ~/.debug */
	const char *symfs;	 /* a root to find files under */
	offcpu_warning_fn *warn;
	void *context;
	/* The rest is for offcpu_inject. */
	const char *style; /* "lazy" (the default), "all", "mmap2", "mmap2-all" or "none" */
	const struct offcpu_tool *tool;
};

/* Reads a recording or an archive. options may be NULL. */
struct offcpu_error *offcpu_read(const char *path, const struct offcpu_file_options *options,
				 struct offcpu_waits **waits);
/*
 * Adds build ids. output appears only once it is whole, so it may be the input, which then keeps
 * its owner, mode, date and compression.
 */
struct offcpu_error *offcpu_inject(const char *input, const char *output,
				   const struct offcpu_file_options *options);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
