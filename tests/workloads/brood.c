/* brood PARENTS CHILDREN: each parent forks its children one by one, and those exit at once. */
#include "measure.h"

#include <sys/wait.h>

int main(int argc, char **argv)
{
	long parents = number_argument(argc, argv, 1, 4);

	while (parents > 0 && fork() > 0)
		parents--;
	for (long left = parents ? number_argument(argc, argv, 2, 100) : 0; left > 0; left--) {
		pid_t child = fork();

		MUST(child >= 0);
		if (child == 0)
			_exit(0);
	}
	while (wait(NULL) > 0)
		continue;
	return 0;
}
