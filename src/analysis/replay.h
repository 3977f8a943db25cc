/*
 * Runs the wait graph again, with some activities shorter or with other CPUs. Each thread is a list
 * of things to do: run, let time pass, signal an event, await one. Runnable threads share the CPUs
 * equally.
 */
#pragma once

#include "analysis/path.h"

enum op_kind {
	OP_RUN,
	OP_DELAY,
	OP_SAMPLED_DELAY, /* stands in for an edge that was sampled away */
	OP_SIGNAL,
	OP_AWAIT,
};

/*
 * A wake shows only the last thing that a thread waited for. Under `make -j` that may be no more
 * than a free slot, so a script holds both readings.
 */
enum reading {
	READ_AS_RECORDED = 1 << 0,
	READ_SURE_SLOTS = 1 << 1, /* a job runner starts the next job when any one ends */
	READ_LOOSELY = 1 << 2,	  /* so does what looks like one; nothing unseen was waited for */
};

#define EVERY_READING (READ_AS_RECORDED | READ_SURE_SLOTS | READ_LOOSELY)

struct op {
	uint64_t amount;  /* nanoseconds; of OP_AWAIT, how many signals it takes */
	uint32_t subject; /* the activity, or the event */
	uint8_t kind, readings;
};

struct replay_task {
	const struct profile_thread *thread;
	size_t first, end; /* its ops */
	bool awaited;	   /* it ended by itself, before the process did */
};

struct replay_script {
	ARRAY(struct op) ops;
	ARRAY(struct replay_task) tasks;
	ARRAY(struct activity) activities;
	size_t event_count;
	size_t last_task; /* whose end is the process's */
	double cpus;	  /* that the job had; INFINITY if that is unknown */
	bool has_doubts;  /* the readings differ */
};

/* Needs the path of a whole process that ended. Release the script after a failure too. */
struct error *replay_script_write(const struct critical_path *path, struct replay_script *out);
void replay_script_release(struct replay_script *script);

struct replay {
	const double *factors; /* by activity: 1 leaves it as it was */
	double cpus;
	enum reading reading;
	const bool *watched; /* by activity; may be NULL */
};

struct replay_result {
	double wall_ns; /* negative where threads came to wait for each other, as after damage */
	/* The watched activity that has most of their time on the new path, and by how much. */
	uint32_t leader;
	double lead_ns;
};

struct error *replay_run(const struct replay_script *script, struct replay replay,
			 struct replay_result *out);
