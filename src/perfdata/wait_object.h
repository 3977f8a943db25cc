/* The sections of a wait that say why it was, and what it was on. */
#pragma once

#include "perfdata/object_kind.h"
#include "perfdata/offcpu.h"

/* As the recorder judged it, from the system call and what that was made on. */
struct wait_call {
	unsigned reason; /* enum reason, whose numbers never change */
	unsigned marks;	 /* enum mark */
};

struct wait_object {
	enum object_kind kind;
	bool outgoing; /* a connection that this end made, so that what comes on it is a reply */
	bool writing;
	/* The child; who held a lock file; the thread that a futex names as its owner. Else 0. */
	uint32_t task;
	uint64_t timer_ns; /* the longest that it was willing to wait, or 0 */
	const char *name, *holder;
};

/* False where the wait has none. The strings are the sample's, and may hold any bytes. */
bool wait_call_parse(const struct wait_payload *wait, struct wait_call *out);
bool wait_object_parse(const struct wait_payload *wait, struct wait_object *out);
/* Each appends a section. */
void wait_call_build(struct buffer *sections, const struct wait_call *call);
void wait_object_build(struct buffer *sections, const struct wait_object *object);
