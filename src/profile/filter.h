/* A struct profile_filter, made ready to try on samples. */
#pragma once

#include "profile/activity.h"

struct filter;

/* The error names the option that is wrong. */
struct error *filter_new(const struct profile_filter *typed, struct filter **out);
void filter_free(struct filter *filter);
/* Whether it can leave anything out. */
bool filter_is_selective(const struct filter *filter);

/* The part of a recording that --time keeps, from the recording's beginning. */
struct time_window {
	uint64_t from_ns, to_ns;
};

struct time_window filter_window(const struct filter *filter);

static inline uint64_t time_window_clamp(struct time_window window, uint64_t ns)
{
	return MIN(MAX(ns, window.from_ns), window.to_ns);
}

bool filter_keeps_thread(const struct filter *filter, const struct profile_thread *thread,
			 const char *comm);

struct verdict {
	bool keep, idle;
};

/* By all but its time. */
struct verdict filter_judge(struct filter *filter, const struct activity *what,
			    enum wait_state state);
struct verdict filter_judge_span(struct filter *filter, const struct profile_span *span);

DEFINE_CLEANUP(struct filter *, filter_free)
