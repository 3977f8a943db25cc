/* A thread waits. At a byte on standard input its stack's pages are unmapped, and it is woken. */
#include "measure.h"

#include <semaphore.h>
#include <sys/mman.h>

#define STACK_SIZE (1 << 20)

static sem_t released;

static SITE void *wait_on_absent_stack(void *unused)
{
	sem_wait(&released);
	return unused;
}

int main(void)
{
	/* Shared, so that its contents come back. */
	void *stack =
		mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_attr_t attr;
	pthread_t thread;
	char byte;

	sem_init(&released, 0, 0);
	pthread_attr_init(&attr);
	MUST(stack != MAP_FAILED && pthread_attr_setstack(&attr, stack, STACK_SIZE) == 0);
	MUST(pthread_create(&thread, &attr, wait_on_absent_stack, NULL) == 0);
	MUST(read(STDIN_FILENO, &byte, 1) == 1 && madvise(stack, STACK_SIZE, MADV_DONTNEED) == 0);
	sem_post(&released);
	pthread_join(thread, NULL);
	return 0;
}
