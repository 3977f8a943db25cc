/* The recorder's signals: read from a descriptor, and passed on to the command. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct signal_news {
	bool stop;  /* SIGINT, SIGTERM, SIGHUP or SIGQUIT */
	bool piece; /* SIGUSR2, where it is ours */
};

struct record_signals {
	int fd;
	bool usr2_is_ours;
};

/* Call it after the command's fork, and before any thread. */
struct error *record_signals_open(struct record_signals *signals);
/* Takes those that are pending. command is 0 for none. */
struct signal_news record_signals_read(const struct record_signals *signals, pid_t command);
/* For the last writes, which may block: a second SIGINT or SIGTERM from now on is fatal. */
void record_signals_allow_abort(void);
/* After that: dies of SIGINT if one ever came. A shell leaves its loop only for such a death. */
void record_signals_die_if_interrupted(void);
