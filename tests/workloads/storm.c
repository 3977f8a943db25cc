/* storm PROCESSES [AT_ONCE]: each process runs this program anew, naps and prints a line. */
#include "measure.h"

#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

static SITE int brief_life(void)
{
	struct site site = { 0 };

	/* Twice, since a virtual machine can be stalled for all of one sleep before it blocks. */
	sleep_at(&site, 1200);
	sleep_at(&site, 1200);
	site_print(&site, "brief_life");
	return 0;
}

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "child") == 0)
		return brief_life();

	long count = number_argument(argc, argv, 1, 1000);
	long at_once = number_argument(argc, argv, 2, 16);
	char *arguments[] = { argv[0], (char[]){ "child" }, NULL };

	for (long started = 0; started < count; started++) {
		if (started >= at_once)
			MUST(wait(NULL) > 0);
		errno = posix_spawn(NULL, argv[0], NULL, NULL, arguments, environ);
		MUST(errno == 0);
	}
	while (wait(NULL) > 0)
		continue;
	return 0;
}
