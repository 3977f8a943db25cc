/* Whom a wait was for, where no wake says so: it was still open, was killed, or timed out. */
#pragma once

#include "analysis/wait_graph.h"

/* How much a thread looks like the one that everybody waits for, by where its waits lead. */
enum suspicion {
	SUSPECT_NOBODY,
	SUSPECT_HEARTBEAT, /* a loop of naps that a script put in the background */
	SUSPECT_IDLE,
	SUSPECT_RELAY, /* reads what another has yet to write */
	SUSPECT_ASLEEP,
	SUSPECT_STUCK, /* busy, or blocked on something else */
	SUSPECT_LOCKED,
	SUSPECT_IN_TEST,
};

struct suspect {
	const struct profile_thread *thread;
	enum suspicion suspicion;
	const struct profile_thread *culprit; /* at the end of its chain of waits */
};

/* What it waited for never came: a kill ended it, or the end of the recording. */
bool span_was_broken_off(const struct wait_graph *graph, const struct profile_span *span);

/* Whether a script's function beneath the site has that word in its name. */
bool span_is_in_script_call(const struct profile_span *span, const char *word);
/* For a thread's end, also in a language that builds that on a lock. */
bool span_looks_like_join(const struct profile_span *span);

/* Gives the wait an inferred edge, which may be EDGE_NONE, and so those that it leads to. */
struct error *awaited_infer(struct wait_graph *graph, const struct profile_span *span);

/* The thread that speaks for a process at that moment: its main one, while that lives. */
struct error *awaited_in_process(struct wait_graph *graph, const struct profile_process *process,
				 uint64_t at_ns, struct suspect *out);
/* The likeliest of a thread's siblings. */
struct error *awaited_sibling(struct wait_graph *graph, const struct profile_thread *thread,
			      uint64_t at_ns, struct suspect *out);
