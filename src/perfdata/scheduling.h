/* The stored form of what the hooks see beside waits: exits, kills, CPUs, thresholds. */
#pragma once

#include "perfdata/offcpu.h"

#define TAKER_HYPERVISOR "[hypervisor]"

enum exit_cause {
	EXIT_OF_THREAD,
	EXIT_OF_PROCESS,
	EXIT_BY_SIGNAL, /* as all the other threads of a process that ends are ended */
};

/* Follows the thread's NOTE_THREAD. */
struct exit_note {
	uint32_t pid, tid;
	enum exit_cause cause;
	uint32_t status;    /* as wait() gives it */
	bool is_of_process; /* the status is the whole process's */
	/* Its last wait that blocked, if sampling left that out. Else end_ns is 0. */
	struct {
		uint64_t begin_ns, woken_ns, end_ns;
		uint32_t waker_tid; /* 0 unless a recorded thread woke it */
	} last_wait;
};

/* A thread that is recorded has only its id here. Any other has only its name. */
struct stored_task {
	uint32_t tid;
	char comm[COMM_SIZE + 1];
};

/* A signal that ends a process, or asks it to end. */
struct kill_note {
	uint32_t tid;
	uint32_t signal;
	struct stored_task sender;
};

/* In a set of CPUs, bit N % 8 of byte N / 8 is CPU N. */
struct cpus_note {
	uint32_t online;
	uint64_t stolen_ns;  /* from the whole machine, since the recording began */
	struct span allowed; /* to any thread that has no NOTE_AFFINITY */
};

/* Follows the thread's NOTE_THREAD. */
struct affinity_note {
	uint32_t tid;
	struct span allowed;
};

/* The most that each has come to since the recording began, or its last checkpoint. */
struct threshold_note {
	uint64_t threshold_ns, longest_unwritten_ns;
};

/* Each appends a note's fields. */
void exit_note_build(struct buffer *fields, uint64_t time, const struct exit_note *exit);
void kill_note_build(struct buffer *fields, const struct kill_note *kill);
void cpus_note_build(struct buffer *fields, const struct cpus_note *cpus);
void affinity_note_build(struct buffer *fields, const struct affinity_note *affinity);
void threshold_note_build(struct buffer *fields, const struct threshold_note *threshold);

/* Each is false for a note of another kind, or a damaged one. */
bool exit_note_parse(const struct note *note, struct exit_note *out);
bool kill_note_parse(const struct note *note, struct kill_note *out);
bool cpus_note_parse(const struct note *note, struct cpus_note *out);
bool affinity_note_parse(const struct note *note, struct affinity_note *out);
bool threshold_note_parse(const struct note *note, struct threshold_note *out);

/* Who had the CPU at one moment, picked at random, of a wait's runnable part. */
void cpu_taker_append(struct buffer *sections, const struct stored_task *taker);
bool cpu_taker_find(struct span sections, struct stored_task *out);
