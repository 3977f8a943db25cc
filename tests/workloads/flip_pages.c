/*
 * Usage: flip_pages PROCESSES FLIPS
 * Each process makes pages writable and then executable again, as a JIT that keeps to W^X does.
 */
#include <sys/mman.h>
#include <sys/wait.h>

#include "timed.h"

#define PAGES 64

static void flip(long count)
{
	size_t page = (size_t)getpagesize();
	char *code =
		mmap(NULL, PAGES * page, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	MUST(code != MAP_FAILED);
	for (long i = 0; i < count; i++) {
		char *at = code + i % PAGES * page;

		MUST(mprotect(at, page, PROT_READ | PROT_WRITE) == 0);
		MUST(mprotect(at, page, PROT_READ | PROT_EXEC) == 0);
	}
}

int main(int argc, char **argv)
{
	MUST(argc == 3);
	for (long left = number_argument(argc, argv, 1, 0); left > 0; left--) {
		if (fork() == 0) {
			flip(number_argument(argc, argv, 2, 0));
			return 0;
		}
	}
	while (wait(NULL) > 0)
		continue;
	return 0;
}
