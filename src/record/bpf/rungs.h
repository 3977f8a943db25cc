/* The ways to record, from the best down. Each kernel gets the best that it can run. */
#pragma once

#include "base/error.h"
#include "base/units.h"

/* Where a wait's stack is taken. */
enum resume_rung {
	RESUME_BEST,
	RESUME_SCHED_EXIT,
	RESUME_FENTRY,
	RESUME_KPROBE,
	RESUME_SWITCH_OUT,
	RESUME_END,
};

/* Where a thread's state is kept once its seat is taken. */
enum state_rung {
	STATE_BEST,
	STATE_TASK_STORAGE,
	STATE_HASH,
	STATE_END
};

struct rungs {
	enum resume_rung resume;
	enum state_rung state;
};

const char *resume_rung_name(enum resume_rung rung);
const char *state_rung_name(enum state_rung rung);
/* "sched_exit_tp,task-storage" */
struct short_text rungs_text(struct rungs rungs);
/* Sets those that a list such as "fentry,hash" names. */
struct error *rungs_parse(const char *list, struct rungs *rungs);
