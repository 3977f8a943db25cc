/*
 * named NAME...
 * A thread of each NAME sleeps 30 ms in named_sleep and wakes the next, which waits in named_wait.
 */
#include "measure.h"

#include <semaphore.h>

#define MAX_NAMES 32

static struct runner {
	const char *name;
	sem_t turn;
} runners[MAX_NAMES + 1];

static SITE void named_wait(struct runner *runner)
{
	sem_wait(&runner->turn);
}

static SITE void named_sleep(struct runner *next)
{
	usleep(30000);
	sem_post(&next->turn);
}

static void *run(void *argument)
{
	struct runner *runner = argument;

	name_thread(runner->name);
	named_wait(runner);
	named_sleep(runner + 1);
	return NULL;
}

int main(int argc, char **argv)
{
	int count = argc - 1;

	MUST(count <= MAX_NAMES);
	for (int i = 0; i <= count; i++)
		sem_init(&runners[i].turn, 0, 0);
	for (int i = 0; i < count; i++) {
		runners[i].name = argv[i + 1];
		start_thread(run, &runners[i]);
	}
	named_sleep(&runners[0]);
	named_wait(&runners[count]);
	return 0;
}
