/*
 * Preloaded into a program, makes one allocation or one write fail: the first whose call site is
 * not yet in the file $FAULT_SEEN, to which it is then added. Running the program until that file
 * stops growing visits every site, in whatever order its threads reach them.
 *
 *   FAULT_KIND    allocation or write
 *   FAULT_DEPTH   how many of the program's own frames tell sites apart
 *   FAULT_REPEATS how many calls from one site count as different
 *   FAULT_TRACE   a file for the stack of the call that failed
 */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum kind {
	ALLOCATION,
	WRITE
};
enum {
	MAX_FRAMES = 48,
	MAX_SITES = 1 << 16
};
/* The key of a stack with no frame of the program's, such as the sanitizer's own. */
#define NOT_OURS 1

static struct site {
	uint64_t key;
	long failed_before, calls;
} sites[MAX_SITES];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __thread bool inside __attribute__((tls_model("initial-exec")));
static _Atomic bool armed;
static enum kind kind;
static long depth, repeats;
static const char *seen_path, *trace_path;
static uintptr_t program_start, program_end;

static struct site *site_for(uint64_t key)
{
	size_t at = key % MAX_SITES;

	while (sites[at].key && sites[at].key != key)
		at = (at + 1) % MAX_SITES;
	sites[at].key = key;
	return &sites[at];
}

static uint64_t key_of(void *const *frames, int count)
{
	uint64_t key = NOT_OURS;
	long used = 0;

	for (int i = 0; i < count && used < depth; i++) {
		uintptr_t address = (uintptr_t)frames[i];

		if (address >= program_start && address < program_end) {
			key = (key ^ (address - program_start)) * 0x100000001b3;
			used++;
		}
	}
	return key;
}

static void remember(uint64_t key, void *const *frames, int count)
{
	int seen = open(seen_path, O_WRONLY | O_APPEND), trace = creat(trace_path, 0600);

	if (write(seen, &key, sizeof(key)) < 0)
		abort();
	backtrace_symbols_fd(frames, count, trace);
	close(seen);
	close(trace);
}

static bool fails(enum kind call)
{
	void *frames[MAX_FRAMES];

	if (!armed || inside || call != kind)
		return false;
	inside = true;
	int count = backtrace(frames, MAX_FRAMES);

	pthread_mutex_lock(&lock);
	struct site *site = site_for(key_of(frames, count));
	bool now = armed && site->key != NOT_OURS && site->calls++ == site->failed_before &&
		   site->failed_before < repeats;

	if (now) {
		armed = false;
		remember(site->key, frames, count);
		errno = call == ALLOCATION ? ENOMEM : ENOSPC;
	}
	pthread_mutex_unlock(&lock);
	inside = false;
	return now;
}

static bool file_write_fails(int fd)
{
	struct stat status;

	return fd != STDERR_FILENO && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
	       fails(WRITE);
}

static int find_program(struct dl_phdr_info *info, size_t size, void *unused)
{
	(void)size;
	(void)unused;
	program_start = info->dlpi_addr;
	for (int i = 0; i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == PT_LOAD)
			program_end = program_start + info->dlpi_phdr[i].p_vaddr +
				      info->dlpi_phdr[i].p_memsz;
	return 1;
}

static const char *setting(const char *name)
{
	const char *value = getenv(name);

	if (!value)
		abort();
	return value;
}

static void disarm(void)
{
	armed = false;
}

__attribute__((constructor)) static void arm(void)
{
	void *frame;
	uint64_t key;

	unsetenv("LD_PRELOAD");
	kind = strcmp(setting("FAULT_KIND"), "write") == 0 ? WRITE : ALLOCATION;
	depth = strtol(setting("FAULT_DEPTH"), NULL, 10);
	repeats = strtol(setting("FAULT_REPEATS"), NULL, 10);
	seen_path = setting("FAULT_SEEN");
	trace_path = setting("FAULT_TRACE");
	int seen = open(seen_path, O_RDONLY);

	while (read(seen, &key, sizeof(key)) == sizeof(key))
		site_for(key)->failed_before++;
	close(seen);
	dl_iterate_phdr(find_program, NULL);
	backtrace(&frame, 1); /* its first use loads a library */
	pthread_atfork(NULL, NULL, disarm);
	armed = true;
}

#define INTERPOSE(type, name, parameters, arguments, condition, failure) \
	type name parameters                                             \
	{                                                                \
		static __typeof__(name) *next;                           \
		if (condition)                                           \
			return failure;                                  \
		if (!next)                                               \
			next = dlsym(RTLD_NEXT, #name);                  \
		return next arguments;                                   \
	}
#define ALLOCATOR(name, parameters, arguments) \
	INTERPOSE(void *, name, parameters, arguments, fails(ALLOCATION), NULL)
#define WRITER(type, name, parameters, arguments) \
	INTERPOSE(type, name, parameters, arguments, file_write_fails(fd), -1)
#define NAMER(name, parameters, arguments) \
	INTERPOSE(int, name, parameters, arguments, fails(WRITE), -1)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ALLOCATOR(malloc, (size_t size), (size))
ALLOCATOR(calloc, (size_t count, size_t size), (count, size))
ALLOCATOR(realloc, (void *old, size_t size), (old, size))
ALLOCATOR(reallocarray, (void *old, size_t count, size_t size), (old, count, size))
ALLOCATOR(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
WRITER(ssize_t, write, (int fd, const void *data, size_t size), (fd, data, size))
WRITER(ssize_t, writev, (int fd, const struct iovec *parts, int count), (fd, parts, count))
WRITER(ssize_t, pwrite64, (int fd, const void *data, size_t size, off64_t at), (fd, data, size, at))
WRITER(ssize_t, copy_file_range,
       (int in, off64_t *from, int fd, off64_t *to, size_t size, unsigned flags),
       (in, from, fd, to, size, flags))
WRITER(int, ftruncate64, (int fd, off64_t size), (fd, size))
WRITER(int, fsync, (int fd), (fd))
WRITER(int, fdatasync, (int fd), (fd))
NAMER(mkdirat, (int dir, const char *name, mode_t mode), (dir, name, mode))
NAMER(symlinkat, (const char *target, int dir, const char *name), (target, dir, name))
NAMER(renameat, (int from, const char *old, int to, const char *new), (from, old, to, new))
NAMER(linkat, (int from, const char *old, int to, const char *new, int flags),
      (from, old, to, new, flags))
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
