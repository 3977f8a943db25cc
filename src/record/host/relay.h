/*
 * For --phases: passes the command's output on, and marks the phases in it. It is a process of its
 * own, so that what outlives the recorder, or a recorder that is killed, loses no output.
 */
#pragma once

#include <sys/types.h>

#include "record/host/phase_lines.h"

#define OUTPUT_STREAMS 2

struct relay_findings {
	int phases;	 /* enum phase_finding */
	int write_error; /* an errno, where some of the output found no room */
};

struct relay {
	pid_t pid;
	int channel;
	int inlets[OUTPUT_STREAMS];
};

#define RELAY_INIT                                  \
	{                                           \
		.channel = -1, .inlets = { -1, -1 } \
	}

/*
 * Call it before any thread. Replaces the descriptors that the command was to write to with its
 * inlets: a pseudo-terminal for a terminal, else a pipe. -1 is left as it is.
 */
struct error *relay_start(struct relay *relay, const struct phase_pattern *pattern,
			  int fds[OUTPUT_STREAMS]);
/* Once the command has them. */
void relay_close_inlets(struct relay *relay);
/* Waits until what was written before the first call has been passed on; -1 is for ever. */
void relay_catch_up(struct relay *relay, int timeout_ms);
/* After that. False where it has not said. */
bool relay_take_findings(const struct relay *relay, struct relay_findings *findings);
/* It goes on for as long as anybody can write to it. */
void relay_release(struct relay *relay);
