/* How many of a job's threads ran, and how many waited for a CPU, over the time of its path. */
#pragma once

#include "analysis/path.h"

struct cpu_slice {
	double running, queued; /* threads, on average */
	double owed_before;	/* see cpu_use_outside_share: its integral up to this slice */
};

struct cpu_use {
	uint64_t from_ns;
	double slice_ns;
	size_t count;
	struct cpu_slice *slices;
	unsigned allowed;   /* CPUs; 0 if the recording does not say */
	double cpus;	    /* or fewer under a quota; INFINITY if it does not say */
	double demand;	    /* the average number that ran or waited for a CPU */
	double parallelism; /* the average number that ran */
};

/* Release it after a failure too. */
struct error *cpu_use_measure(const struct critical_path *path, struct cpu_use *out);
void cpu_use_release(struct cpu_use *use);
#define AUTO_CPU_USE __attribute__((cleanup(cpu_use_release)))

/*
 * Of a wait for a CPU in that time, the share that the job's own threads do not account for: other
 * processes had the CPU, or the scheduler took its time.
 */
double cpu_use_outside_share(const struct cpu_use *use, uint64_t from_ns, uint64_t to_ns);

/* Whether it belongs to the process or one below it, and the recording followed it. */
bool path_owns_thread(const struct critical_path *path, const struct profile_thread *thread);
