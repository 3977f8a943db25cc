/*
 * The wrapped command. It is forked before the recorder has changed anything about itself, and
 * waits until it is released; so it gets the streams, limits and signals that we were given.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct workload {
	pid_t pid;   /* 0 before the fork, and once it is reaped */
	int channel; /* -1 once it is released */
	const char *name;
	int fatal_signal; /* once it is reaped; 0 for none */
};

#define WORKLOAD_INIT         \
	{                     \
		.channel = -1 \
	}

/* outputs become its standard output and error; -1 leaves ours. */
struct error *workload_fork(struct workload *workload, char *const *argv, const int outputs[2]);
/* Lets it exec. Where it cannot, it exits with 126 or 127 and the error says why. */
struct error *workload_release(struct workload *workload);
/* Whether its name leads to a program. The exec can fail all the same. */
bool workload_is_found(const struct workload *workload);
/* Leaves it a zombie, so that its pid stays its own. Reaps orphans that come to us as pid 1. */
bool workload_has_exited(const struct workload *workload);
/* Waits for it, and gives the status as a shell would. One that was never released never runs. */
int workload_reap(struct workload *workload);
