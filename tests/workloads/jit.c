/*
 * Usage: jit MICROSECONDS late|never|trampoline
 * Sleeps under code that it made itself. It writes its perf map at its exit, as the JVM does, or
 * not at all; or its code is one of Python 3.12's trampolines, and the map comes first.
 */
#include <string.h>
#include <sys/mman.h>

#include "timed.h"

/* Each calls its first argument. */
#ifdef __x86_64__
static const char with_frame[] = "\x55\x48\x89\xe5\x48\x83\xec\x20\xff\xd7\xc9\xc3";
static const char trampoline[] = "\x48\x83\xec\x08\xff\xd7\x48\x83\xc4\x08\xc3";
#else
static const char with_frame[] = "\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\x00\x00\x3f\xd6"
				 "\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6";
#define trampoline with_frame
#endif
#define CODE_SIZE 32

static long microseconds;
static struct site site;

static SITE void wait_here(void)
{
	TIMED(site, usleep(microseconds));
}

void _PyEval_EvalFrameDefault(void);
SITE void _PyEval_EvalFrameDefault(void)
{
	wait_here();
}

static void write_map(const void *code, const char *name)
{
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");
	MUST(map);
	fprintf(map, "%p %#x %s\n", code, CODE_SIZE, name);
	MUST(fclose(map) == 0);
}

int main(int argc, char **argv)
{
	MUST(argc == 3);
	microseconds = number_argument(argc, argv, 1, 0);

	int python = strcmp(argv[2], "trampoline") == 0;
	char *code = mmap(NULL, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	MUST(code != MAP_FAILED);
	if (python) {
		memcpy(code, trampoline, sizeof(trampoline));
		write_map(code, "py::run:job.py");
	} else {
		memcpy(code, with_frame, sizeof(with_frame));
	}
	__builtin___clear_cache(code, code + CODE_SIZE);
	((void (*)(void (*)(void)))code)(python ? _PyEval_EvalFrameDefault : wait_here);
	if (strcmp(argv[2], "late") == 0)
		write_map(code, "void Job.run()");
	site_print(&site, "compiled");
	return 0;
}
