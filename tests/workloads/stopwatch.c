/*
 * Usage: stopwatch RESULT-FILE COMMAND [ARG]...
 * Runs the command and writes "WALL-NS CPU-NS PEAK-KIB": finer than time(1), for short commands.
 */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static long long ns_of(struct timeval time)
{
	return time.tv_sec * 1000000000LL + time.tv_usec * 1000LL;
}

int main(int argc, char **argv)
{
	FILE *result = argc > 2 ? fopen(argv[1], "we") : NULL;
	long long start = now_ns();
	struct rusage usage;
	int status;

	if (!result)
		return 125;

	pid_t child = fork();
	if (child == 0) {
		execvp(argv[2], argv + 2);
		_exit(127);
	}
	if (child < 0 || wait4(child, &status, 0, &usage) < 0)
		return 125;
	fprintf(result, "%lld %lld %ld\n", now_ns() - start,
		ns_of(usage.ru_utime) + ns_of(usage.ru_stime), usage.ru_maxrss);
	if (fclose(result) != 0)
		return 125;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
