/*
 * Why a wait was. The system call and its file say what the program asked for. Only where the
 * kernel then waited for something of its own, such as its journal, do the names of its frames
 * decide.
 */
#pragma once

#include "perfdata/wait_object.h"
#include "record/stream/kernel_frames.h"
#include "record/stream/live_record.h"

/* Always fills `out`. False where there is nothing to add to the wait's state. */
bool wait_reasons_judge(struct kernel_frames *kernel, const struct wire_record *wire,
			struct wait_call *out);
