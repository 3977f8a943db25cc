#include "base/thread.h"

#include <signal.h>

struct error *thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
			   void *argument)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int code = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (code)
		return error_advise(error_os(code, "cannot start a thread"),
				    "raise 'ulimit -u', 'ulimit -v' or the cgroup's pids.max");
	pthread_setname_np(*thread, name);
	return NULL;
}
