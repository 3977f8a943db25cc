/* What live kernel frames say by name: which are the tracer's, why a task waits, who woke it. */
#pragma once

#include "base/table.h"
#include "locate/locator.h"
#include "objfile/kallsyms.h"
#include "profile/reason.h"

enum wake_source {
	WAKE_UNKNOWN, /* the frames have no names */
	WAKE_TASK,
	WAKE_TIMER,
	WAKE_DISK,
	WAKE_NETWORK,
	WAKE_INTERRUPT,
};

/* Set locator, and zero the rest. kallsyms is read at the first question. */
struct kernel_frames {
	struct locator *locator;
	struct kallsyms *kallsyms;
	bool asked;
	struct table meanings; /* by return address */
};

/* How many frames at the leaf are the tracer's, above the scheduler's own. */
size_t kernel_frames_of_tracer(struct kernel_frames *known, const uint64_t *frames, size_t count);
enum wake_source kernel_frames_wake_source(struct kernel_frames *known, const uint64_t *frames,
					   size_t count);
struct clues kernel_frames_clues(struct kernel_frames *known, const uint64_t *frames, size_t count);
void kernel_frames_release(struct kernel_frames *known);
