/* Names what a wait was on. */
#pragma once

#include "perfdata/wait_object.h"
#include "profile/reason.h"
#include "record/host/file_locks.h"
#include "record/stream/live_record.h"
#include "symbolize/variables.h"

/* Set machine and variables.locator, and zero the rest. Without a machine no lock is named. */
struct wait_objects {
	struct variables variables;
	struct machine *machine;
	struct file_locks file_locks;
	struct buffer name;
};

/* Appends the wait's object to its sections, if it has one. */
struct error *wait_objects_add(struct wait_objects *objects, const struct wire_record *wire,
			       const struct wait_payload *wait, enum reason reason,
			       struct buffer *sections);
void wait_objects_release(struct wait_objects *objects);
