#include "record/bpf/rungs.h"

#include <string.h>

#include "base/text.h"

static const char *const resume_names[RESUME_END] = { "best", "sched_exit_tp", "fentry", "kprobe",
						      "switch-out" };
static const char *const state_names[STATE_END] = { "best", "task-storage", "hash" };

const char *resume_rung_name(enum resume_rung rung)
{
	return resume_names[rung];
}

const char *state_rung_name(enum state_rung rung)
{
	return state_names[rung];
}

struct short_text rungs_text(struct rungs rungs)
{
	struct short_text text;

	snprintf(text.text, sizeof(text.text), "%s,%s", resume_names[rungs.resume],
		 state_names[rungs.state]);
	return text;
}

static int find_name(const char *name, const char *const *names, int count)
{
	for (int i = 1; i < count; i++)
		if (strcmp(name, names[i]) == 0)
			return i;
	return 0;
}

struct error *rungs_parse(const char *list, struct rungs *rungs)
{
	AUTO_FREE char *copy = strdup(list);
	if (!copy)
		return error_no_memory();

	for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
		name = text_trim(name);
		int resume = find_name(name, resume_names, RESUME_END);
		int state = find_name(name, state_names, STATE_END);

		if (resume)
			rungs->resume = resume;
		else if (state)
			rungs->state = state;
		else
			return error_new("'%s' is no rung; use sched_exit_tp, fentry, kprobe or "
					 "switch-out, and task-storage or hash",
					 name);
	}
	return NULL;
}
