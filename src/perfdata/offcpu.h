/*
 * What our recordings hold that perf has no field for: the RAW payloads of our events, and notes.
 * Each layout only ever grows at its end. docs/format.md has the bytes.
 */
#pragma once

#include "perfdata/sample.h"
#include "perfdata/tool.h"

/* A sample's time is the wait's end, and its period the nanoseconds off CPU that it stands for. */
#define EVENT_NAME_WAIT "offcpu-time"
/* The stack that ended a wait, at the time of the wake. Its period is 1. */
#define EVENT_NAME_WAKER "offcpu-waker"
/* Running time, with --on-cpu. Its period is nanoseconds, and its RAW only has sections. */
#define EVENT_NAME_CPU "cpu-clock"

#define COMM_SIZE 16
/* The most bytes of a perf map that fit one note. */
#define NOTE_MAX_LINES_SIZE 60000

enum wait_state {
	WAIT_SLEEP,
	WAIT_UNINTERRUPTIBLE,
	WAIT_PREEMPTED, /* runnable all along; also a new task's wait for its first run */
	WAIT_STOPPED,
	WAIT_STATE_COUNT,
};

#define ALL_WAIT_STATES ((1U << WAIT_STATE_COUNT) - 1)

enum wait_flag {
	WAIT_SAMPLED = 1 << 0,	     /* stands for many short waits: period is not its length */
	WAIT_CLIPPED_BEGIN = 1 << 1, /* began before the recording, or goes on from a checkpoint */
	WAIT_CLIPPED_END = 1 << 2,   /* still open at the sample's time */
	WAIT_FIRST_RUN = 1 << 3,     /* from the fork to the first run; the waker is the parent */
	WAIT_THROTTLED = 1 << 4,     /* preempted because its cgroup had used up its CPU quota */
	WAIT_WAKER_EXITING = 1 << 5, /* a task that was exiting ended it */
	WAIT_SIGNALED = 1 << 6,	     /* a signal was pending at its end */
	WAIT_KILLED = 1 << 7,	     /* a fatal one, or the end of its process */
};

enum waker_kind {
	WAKER_NONE,	 /* preempted, or still waiting */
	WAKER_TASK,	 /* a recorded task */
	WAKER_OUTSIDE,	 /* another task: kernel frames only, ids 0 outside our pid namespace */
	WAKER_INTERRUPT, /* ids 0; the name is "[interrupt]" or a closer one, such as "[disk]" */
	WAKER_TIMER,	 /* ids 0; the name is "[timer]" */
};

struct wait_payload {
	enum wait_state state;
	unsigned flags;
	uint64_t begin_ns;    /* when this very wait began */
	uint64_t woken_ns;    /* when it became runnable; 0 if it has not */
	uint64_t runqueue_ns; /* the part of the period spent runnable */
	uint64_t waker_id;    /* of an earlier waker sample, which waits may share; 0 for none */
	enum waker_kind waker_kind;
	uint32_t waker_pid, waker_tid;
	char waker_comm[COMM_SIZE + 1];
	struct span sections;
};

struct waker_payload {
	uint64_t id;
	struct span sections;
};

/* What else is known of a sample. Each kind has its codec in a file of its own. */
enum section_kind {
	SECTION_CALL = 1,
	SECTION_OBJECT,
	SECTION_SCRIPT_FRAMES,
	SECTION_CPU_TAKERS,
	SECTION_GIL_HOLDER,
	SECTION_GOROUTINES,
	/* From here on, never stored: what was captured for a runtime, on its way there. */
	SECTION_CAPTURED_PYTHON = 0x4000,
	SECTION_CAPTURED_READY_DATA,
};

void section_append(struct buffer *sections, enum section_kind kind, const void *bytes,
		    size_t size);
void section_append_fields(struct buffer *sections, enum section_kind kind,
			   const struct buffer *fields);
/* Gives a cursor over the first section of that kind. */
bool section_find(struct span sections, enum section_kind kind, struct cursor *out);

const char *wait_state_name(enum wait_state state);
/* "sleep,preempted" to a mask of 1 << state. The error lists the good names. */
struct error *wait_states_parse(const char *list, unsigned *mask);

/* False where the sample's RAW is not ours, as in a file of `perf record --off-cpu`. */
bool wait_payload_parse(const struct sample *sample, struct wait_payload *out);
bool waker_payload_parse(const struct sample *sample, struct waker_payload *out);
/* Each appends the bytes of a RAW field. */
void wait_payload_build(struct buffer *raw, const struct wait_payload *wait);
void waker_payload_build(struct buffer *raw, const struct waker_payload *waker);
void tick_payload_build(struct buffer *raw, struct span sections);
/* Of a wait, a waker or a tick. Empty for any other sample. */
struct span payload_sections(const struct sample *sample);
/* Appends the sample's RAW, less the sections that are never stored, and with these. */
void payload_rebuild(struct buffer *raw, const struct sample *sample, struct span added);

/* A note travels in a record that stock perf passes over in silence, in files and in pipes. */
enum note_kind {
	NOTE_BEGIN = 1,
	NOTE_END,    /* a recording with NOTE_BEGIN but none of these was cut short */
	NOTE_LOSS,   /* since the last one */
	NOTE_THREAD, /* at a thread's exit, or at the end */
	NOTE_JIT_MAP,
	/* These have their codecs in files of their own, which read and make `fields`. */
	NOTE_COMMAND,
	NOTE_EXIT,
	NOTE_NAMES,
	NOTE_SCRIPT_CODE,
	NOTE_PHASE,
	NOTE_CPUS,
	NOTE_KILL,
	NOTE_AFFINITY,
	NOTE_ALIVE,
	NOTE_THRESHOLD,
};

struct note {
	enum note_kind kind; /* readers skip kinds that they do not know */
	uint64_t time;
	union {
		struct {
			uint32_t command_pid;  /* 0 without a command */
			unsigned states;       /* the mask that was kept */
			uint64_t threshold_ns; /* the lowest */
			const char *rungs;     /* as `doctor` names them */
		} begin;
		struct {
			uint64_t samples, ns;	   /* waits that are not in the file */
			uint64_t stack_dumps;	   /* waits that are, with a cut stack */
			uint64_t sideband_records; /* names and mappings may be missing */
			uint64_t threads;	   /* that could not be followed at all */
		} loss;
		/* Counted, not sampled, over the whole time that it was recorded. */
		struct {
			uint32_t pid, tid;
			uint64_t waits, off_cpu_ns, runqueue_ns, cpu_ns;
		} thread;
		/* Whole lines of the process's perf map file, following those already given. */
		struct {
			uint32_t pid;
			struct span lines;
		} jit_map;
		struct span fields; /* of any later kind, with the zeros that pad the record */
	};
};

/* False for any other record. */
bool note_parse(const struct record *rec, struct note *out);
/* A cursor over the note's fields. False for a note of another kind. */
bool note_open(const struct note *note, enum note_kind kind, struct cursor *out);
/* event is any event of the stream. */
struct error *note_build(struct buffer *scratch, const struct event *event, const struct note *note,
			 struct record *out);
struct error *pass_note(struct tool *chain, const struct event *event, const struct note *note);
/* Empties `fields`, which a codec has filled. */
struct error *pass_note_fields(struct tool *chain, const struct event *event, enum note_kind kind,
			       uint64_t time, struct buffer *fields);
