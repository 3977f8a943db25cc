/*
 * Has a thread "elder", and waits for a byte on standard input. Then the elder, a new thread and a
 * new process each sleep 300 ms. For recorders that attach to something already running.
 */
#include "measure.h"

#include <semaphore.h>
#include <sys/wait.h>

static sem_t released;

static void *sleep_as(const char *name)
{
	struct site site = { 0 };

	sleep_at(&site, 300000);
	site_print(&site, name);
	return NULL;
}

static SITE void *in_old_thread(void *unused)
{
	(void)unused;
	return sleep_as("in_old_thread");
}

static SITE void *in_new_thread(void *unused)
{
	(void)unused;
	return sleep_as("in_new_thread");
}

static SITE void in_new_process(void)
{
	sleep_as("in_new_process");
	_exit(0);
}

static void *elder(void *unused)
{
	name_thread("elder");
	sem_wait(&released);
	return in_old_thread(unused);
}

int main(void)
{
	char byte;

	sem_init(&released, 0, 0);
	pthread_t old_thread = start_thread(elder, NULL);

	MUST(read(STDIN_FILENO, &byte, 1) == 1);
	if (fork() == 0)
		in_new_process();
	sem_post(&released);
	pthread_join(start_thread(in_new_thread, NULL), NULL);
	pthread_join(old_thread, NULL);
	MUST(wait(NULL) > 0);
	return 0;
}
