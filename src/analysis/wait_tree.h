/* The time blocked in each of several runs: in all, by call site, by stack and by step. */
#pragma once

#include "analysis/match_key.h"
#include "analysis/noise.h"
#include "analysis/run.h"

enum measure {
	ON_PATH,
	/* Whoever's, idle or not, that no recorded thread ended. The path's steps are such waits.
	 */
	UNCAUSED,
	/* The rest are the command's own, or of the processes that were chosen. */
	BLOCKED,
	BUSY,		/* not idle */
	BUSY_ON_THREAD, /* and ended by a recorded thread */
	BUSY_RELAYED,	/* and no lock: it lasts as long as the other thread's work does */
	MEASURE_COUNT,
};

struct wait_node {
	struct wait_node *parent; /* NULL for all waits together */
	enum match_level level;
	const char *site;
	/* The largest in the run that is judged; or NULL. */
	const struct profile_wait *wait;
	const struct path_step *step;
	unsigned mixed;
	double variance; /* from sampling, over all the runs */
	/* For the judge. */
	const struct wait_node *most_grown;
	uint64_t excess_ns, children_ns;
	bool has_children, explained;
	uint64_t ns[][MEASURE_COUNT]; /* of each baseline, and last of the run that is judged */
};

struct wait_tree {
	size_t baseline_count;
	struct wait_node *root;
	ARRAY(struct wait_node *) nodes; /* each after its parent */
	struct table by_key;
};

/* Borrows the runs: the baselines, and last the one that is judged. */
struct error *wait_tree_build(struct wait_tree *tree, const struct run *const *runs, size_t count,
			      bool with_bystanders);
void wait_tree_release(struct wait_tree *tree);
