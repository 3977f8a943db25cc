/* The recorder's own threads. */
#pragma once

#include <pthread.h>

#include "base/error.h"

/* The thread takes no signals, so that they stay the business of the program around it. */
struct error *thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
			   void *argument);
