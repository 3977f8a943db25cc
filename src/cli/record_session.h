/* The part of `record` that needs rights. It runs in this process, or with --sudo in another. */
#pragma once

#include "cli/record_options.h"

struct session {
	struct record_options *options;
	struct buffer summary; /* what to say once the command has ended */
	const struct session_steps *steps;
	struct recording *recording; /* in this process */
	int server;		     /* or a socket to the other */
};

/* In the order of their use. */
struct session_steps {
	struct error *(*start)(struct session *session);
	/* The command runs, so an earlier file gives way. */
	struct error *(*commit)(struct session *session);
	/* Records until fd is readable. False where it has ended: by its time, target or failure.
	 */
	bool (*wait)(struct session *session, int fd);
	void (*request_piece)(struct session *session);
	struct error *(*stop)(struct session *session);
};

extern const struct session_steps local_session_steps;

#define SESSION_INIT(its_options)                                                     \
	{                                                                             \
		.options = (its_options), .steps = &local_session_steps, .server = -1 \
	}

/* Ends what still records, and keeps the summary. */
void session_close(struct session *session);
