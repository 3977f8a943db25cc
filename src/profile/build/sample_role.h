/* What each sample of a stream stands for, whether we or perf recorded it. */
#pragma once

#include "base/array.h"
#include "perfdata/offcpu.h"
#include "profile/build/ticks.h"

enum sample_role_kind {
	SAMPLE_IS_NOTHING, /* no measure of time */
	SAMPLE_IS_WAIT,
	SAMPLE_IS_WAKER,
	SAMPLE_IS_RUNNING,
	SAMPLE_IS_SWITCH, /* these two are the scheduler's tracepoints */
	SAMPLE_IS_WAKE,
};

struct sample_role {
	enum sample_role_kind kind;
	struct sample sample;	  /* its period is nanoseconds */
	struct wait_payload wait; /* of another's wait, only begin_ns is known */
	uint64_t waker_id;	  /* with SAMPLE_IS_WAKER */
	bool undated;		  /* a sum of waits, whose time stamp is made up */
};

/* Zeroed is empty. */
struct event_roles {
	ARRAY(struct event_role) events;
	struct ticks ticks;
	bool settled;
	bool has_waits, has_running; /* once settled */
};

/* For each RECORD_ATTR. */
struct error *event_roles_add(struct event_roles *roles, const struct event *event);
/* Decides what each event measures. Names can come late, so the first sample does this. */
void event_roles_settle(struct event_roles *roles);
/* Says which events there are, if none of them measures time. */
struct error *event_roles_check(struct event_roles *roles, const char *name);
void event_roles_release(struct event_roles *roles);

struct error *sample_role_of(struct event_roles *roles, const struct record *rec,
			     struct sample_role *out);
