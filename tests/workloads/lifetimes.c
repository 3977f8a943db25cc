/*
 * lifetimes exec PROGRAM [ARG...]   a second thread replaces the process with PROGRAM
 * lifetimes leaderless              the first thread ends, and "survivor" sleeps for ever
 * lifetimes relay                   each thread sleeps 2 ms, starts the next and ends, for ever
 */
#include "measure.h"

#include <string.h>

static void *replace_process(void *arguments)
{
	char **argv = arguments;

	usleep(20000);
	execv(argv[0], argv);
	err(2, "%s", argv[0]);
}

static SITE void *outlive_leader(void *unused)
{
	name_thread("survivor");
	pause();
	return unused;
}

static SITE void *run_one_leg(void *unused)
{
	usleep(2000);
	pthread_detach(start_thread(run_one_leg, NULL));
	return unused;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (strcmp(mode, "exec") == 0 && argc > 2) {
		start_thread(replace_process, argv + 2);
	} else if (strcmp(mode, "relay") == 0) {
		start_thread(run_one_leg, NULL);
	} else if (strcmp(mode, "leaderless") == 0) {
		start_thread(outlive_leader, NULL);
		pthread_exit(NULL);
	} else {
		errx(2, "usage: lifetimes exec PROGRAM | leaderless | relay");
	}
	pause();
	return 0;
}
