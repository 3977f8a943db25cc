/* The critical path: the chain of waits and running time that set one process's wall time. */
#pragma once

#include <math.h>

#include "analysis/activity.h"
#include "analysis/wait_graph.h"
#include "profile/filter.h"

#define PATH_MAX_VIA 12

/* All the time on the path that went to one activity. */
struct path_step {
	struct activity what;
	uint64_t ns, count;
	uint64_t estimated_ns; /* the part that comes from sampled waits */
	double variance;       /* of that part: see path_error_ns */
	/* Running time is measured between waits. Its samples make steps that have only this. */
	uint64_t sampled_ns;

	/* Of its longest stretch: */
	uint64_t longest_ns, longest_at_ns; /* from the path's beginning */
	const struct profile_span *span;    /* NULL for running time */
	/* The waits that led from the process to it, or to one nearly as long, outermost first. */
	const struct profile_span *via[PATH_MAX_VIA];
	uint8_t via_count;
	bool guessed; /* one of them hung, and could have been waiting for another thread */
	uint64_t via_score;
	size_t last_segment;
};

/*
 * One stretch of the path. Where a run has very many, the short ones of a step that lie close
 * together are joined, so that their times are right only to some thousandths of the wall time.
 */
struct path_segment {
	const struct path_step *step;
	uint64_t begin_ns, ns; /* in the recording's time */
};

/* Who ran while the path waited for a CPU. */
struct cpu_taker {
	const char *comm; /* "[hypervisor]" for stolen time */
	bool of_command;
	uint64_t ns;
};

enum path_role {
	PATH_BESIDE,
	PATH_THROUGH, /* the path went on in the thread that this wait was for */
	PATH_STEP,
};

struct critical_path {
	const struct profile *profile;
	struct wait_graph graph;
	const struct profile_thread *root; /* the process's first thread */
	uint64_t begin_ns;		   /* the process's, in the recording's time */
	/* The part that was asked for, in the recording's time. The steps add up to wall_ns. */
	uint64_t from_ns, wall_ns;
	bool whole;			     /* which is all of the process's life */
	bool finished;			     /* the process ended within the recording */
	struct table steps;		     /* of struct path_step; some have no ns */
	ARRAY(struct path_segment) segments; /* as they happened, without gaps */
	ARRAY(struct cpu_taker) cpu_takers;  /* largest first */
	uint8_t *roles;			     /* an enum path_role for each span */
};

/*
 * Needs a profile of one source, with `running`, every span and no filter. A pid of 0 is the
 * recording's command, or its only process. Release the path after a failure too.
 */
struct error *critical_path_find(const struct profile *profile, uint32_t pid,
				 struct critical_path *out);
/* The same for one stretch, whose times count from the process's beginning. */
struct error *critical_path_find_within(const struct profile *profile, uint32_t pid,
					struct time_window window, struct critical_path *out);
void critical_path_release(struct critical_path *path);
#define AUTO_CRITICAL_PATH __attribute__((cleanup(critical_path_release)))

/* Adds the roles on the path of one process to those that are there, one for each span. */
struct error *path_mark_roles(const struct wait_graph *graph, const struct profile_process *process,
			      uint8_t *roles);

/* The role of the time that the span was blocked; of a preemption, the time that it was runnable.
 */
static inline enum path_role path_role_of(const struct critical_path *path,
					  const struct profile_span *span)
{
	return path->roles[span - path->profile->spans.items];
}

/* What the process began as, or NULL. */
const struct profile_command *path_command(const struct critical_path *path);
/* What it waited on; else the connection, lock or file whose wait came down to it. Or NULL. */
const char *path_step_object(const struct path_step *step);
/* Where its process worked, if the root did not: relative to the root's, if it is below. Or NULL.
 */
const char *path_step_directory(const struct critical_path *path, const struct path_step *step);
/* The time of the steps with that reason. */
uint64_t path_time_in(const struct critical_path *path, enum reason reason);

/* Nineteen in twenty estimates are this near the truth. Variances add up; errors do not. */
static inline uint64_t path_error_ns(double variance)
{
	return (uint64_t)MIN(2 * sqrt(variance), 1e18);
}
