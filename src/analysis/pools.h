/*
 * Workers that take their tasks from one queue never wait for each other, so a replay leaves each
 * with the tasks that it had. In truth the time that one saves is shared among them all.
 */
#pragma once

#include "analysis/replay.h"

struct rebalanced {
	bool found; /* most of the change falls on threads that may be such a pool */
	bool sure;  /* they ran many tests each */
	double saves_ns;
};

struct rebalanced pool_rebalanced(const struct critical_path *path,
				  const struct replay_script *script, const double *factors);
