/* migrate [ROUNDS]: sleeps 10 ms a round, while a thread moves the sleeper to another CPU. */
#include "measure.h"

#include <semaphore.h>

static struct site site;
static sem_t sleeping;
static int cpus[2];

static void find_two_cpus(void)
{
	cpu_set_t allowed;
	int found = 0;

	MUST(sched_getaffinity(0, sizeof(allowed), &allowed) == 0);
	for (int cpu = 0; cpu < CPU_SETSIZE && found < 2; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			cpus[found++] = cpu;
	if (found < 2)
		errx(2, "needs two CPUs");
}

static void *move_sleeper(void *unused)
{
	name_thread("mover");
	for (unsigned round = 0; sem_wait(&sleeping) == 0; round++) {
		usleep(3000);
		pin_to_cpu(getpid(), cpus[round % 2]);
	}
	return unused;
}

static SITE void moved_sleep(void)
{
	sleep_at(&site, 10000);
}

int main(int argc, char **argv)
{
	find_two_cpus();
	sem_init(&sleeping, 0, 0);
	start_thread(move_sleeper, NULL);
	for (long round = number_argument(argc, argv, 1, 200); round > 0; round--) {
		sem_post(&sleeping);
		moved_sleep();
	}
	site_print(&site, "moved_sleep");
	return 0;
}
