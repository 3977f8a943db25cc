/*
 * Makes up a job from a seed, runs it on paper with CPUs to spare, and gives its profile. Its
 * threads run, sleep, ask servers, and start others for whose ends they wait. The same seed with a
 * place made faster is the same job after that change, so its wall time is what an estimate should
 * say.
 */
#pragma once

#include "profile/profile.h"

#define MADE_UP_PLACES 4

struct job_recipe {
	unsigned seed;
	unsigned faster_place, faster_percent;
	bool bystanders;       /* add threads and processes that nothing waits for */
	uint64_t threshold_ns; /* shorter waits are sampled, as the recorder does it */
	unsigned requests;     /* in each talk with a server; 0 for a few */
};

struct made_up_job {
	struct profile profile;
	struct profile_source source;
	uint64_t wall_ns, work_ns;
	const struct profile_wait *lock_wait; /* that none of its spans is */
	ARRAY(void *) memory;
};

/* Threads sleep in functions that are called "place0" and so on. */
void made_up_job_run(struct made_up_job *job, struct job_recipe recipe);
void made_up_job_release(struct made_up_job *job);
#define AUTO_JOB __attribute__((cleanup(made_up_job_release)))
