/* A shell watches the recorder, and not the command. */
#pragma once

#include <sys/types.h>

/*
 * Where the command has stopped and we are a shell's job, stops too, so that the prompt comes back.
 * Returns when either is continued, with both running.
 */
void stop_with_command(pid_t command);
