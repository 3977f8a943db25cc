#include "base/safe_open.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/staged_file.h"

#define MAX_LINKS 40
#define MAX_STEPS 1024
/* Without O_NONBLOCK, a lease on the file would stall the open. */
#define READ_FLAGS (O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)
#define FIND_FLAGS (O_PATH | O_NOFOLLOW | O_CLOEXEC)

struct walk {
	int root;
	int at, parent;
	char done[PATH_MAX]; /* the way from the root to `at`, free of links */
	char ahead[PATH_MAX];
	char *next;
	int links;
};

static int fail(int os_code)
{
	errno = os_code;
	return -1;
}

static void walk_release(struct walk *walk)
{
	fd_close(&walk->at);
	fd_close(&walk->parent);
}

/* Starts again from the root, with `first` and then `second` ahead of what was left. */
static int restart(struct walk *walk, const char *first, const char *second)
{
	char ahead[PATH_MAX];
	int length = snprintf(ahead, sizeof(ahead), "%s/%s/%s", first, second, walk->next);

	if (length >= (int)sizeof(ahead))
		return fail(ENAMETOOLONG);
	walk->next = memcpy(walk->ahead, ahead, (size_t)length + 1);
	walk->done[0] = '\0';
	walk_release(walk);
	walk->at = fcntl(walk->root, F_DUPFD_CLOEXEC, 0);
	return walk->at;
}

static int step(struct walk *walk, const char *name)
{
	if (!*name || strcmp(name, ".") == 0)
		return 0;
	/* By name, since the kernel's ".." leaves the root if a directory moves meanwhile. */
	if (strcmp(name, "..") == 0) {
		*(strrchr(walk->done, '/') ?: walk->done) = '\0';
		return restart(walk, walk->done, "");
	}

	AUTO_CLOSE int found = openat(walk->at, name, FIND_FLAGS);
	if (found < 0)
		return -1;

	char target[PATH_MAX];
	ssize_t length = readlinkat(found, "", target, sizeof(target) - 1);
	if (length >= 0) {
		target[length] = '\0';
		if (++walk->links > MAX_LINKS)
			return fail(ELOOP);
		return restart(walk, target[0] == '/' ? "" : walk->done, target);
	}

	size_t used = strlen(walk->done);
	if (used + strlen(name) + 2 > sizeof(walk->done))
		return fail(ENAMETOOLONG);
	snprintf(walk->done + used, sizeof(walk->done) - used, "/%s", name);
	fd_close(&walk->parent);
	walk->parent = walk->at;
	walk->at = TAKE_FD(found);
	return 0;
}

/* openat2 would do this, but older kernels and container runtimes refuse it. */
static int walk_to(struct walk *walk, int root, const char *path)
{
	*walk = (struct walk){ .root = root, .at = -1, .parent = -1, .next = walk->ahead };
	if (restart(walk, "", path) < 0)
		return -1;
	for (int steps = 0; *walk->next; steps++) {
		char *name = walk->next;

		walk->next = strchrnul(name, '/');
		if (*walk->next)
			*walk->next++ = '\0';
		if (steps == MAX_STEPS)
			return fail(ELOOP);
		if (step(walk, name) < 0)
			return -1;
	}
	return 0;
}

static bool is_plain_file(int fd)
{
	struct stat status;
	struct statfs system;

	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
		return false;
	if (status.st_blocks || fstatfs(fd, &system) < 0)
		return true;
	return system.f_type != PROC_SUPER_MAGIC && system.f_type != SYSFS_MAGIC &&
	       system.f_type != DEBUGFS_MAGIC && system.f_type != TRACEFS_MAGIC;
}

/* Opens what was found. Its name is used only where there is no /proc. */
static int open_found(int found, int directory, const char *name, int flags)
{
	if (!is_plain_file(found))
		return fail(ENODEV);

	AUTO_CLOSE int fd = open(fd_path(found).text, READ_FLAGS);
	if (fd >= 0 || errno != ENOENT)
		return TAKE_FD(fd);
	fd = openat(directory, name, READ_FLAGS | flags);
	return fd < 0 || is_plain_file(fd) ? TAKE_FD(fd) : fail(ENODEV);
}

int open_regular(const char *path)
{
	AUTO_CLOSE int found = open(path, O_PATH | O_CLOEXEC);

	return found < 0 ? -1 : open_found(found, AT_FDCWD, path, 0);
}

int open_regular_in(int root, const char *path)
{
	__attribute__((cleanup(walk_release))) struct walk walk;

	if (walk_to(&walk, root, path) < 0)
		return -1;

	const char *slash = strrchr(walk.done, '/');
	return slash ? open_found(walk.at, walk.parent, slash + 1, O_NOFOLLOW) : fail(ENODEV);
}

int open_regular_nofollow_in(int root, const char *path)
{
	const char *slash = strrchr(path, '/');
	const char *name = slash ? slash + 1 : path;
	AUTO_FREE char *above = strndup(path, (size_t)(name - path));
	AUTO_CLOSE int parent = above ? resolve_in(root, above) : -1;
	AUTO_CLOSE int found = parent < 0 ? -1 : openat(parent, name, FIND_FLAGS);

	return found < 0 ? -1 : open_found(found, parent, name, O_NOFOLLOW);
}

int resolve_in(int root, const char *path)
{
	__attribute__((cleanup(walk_release))) struct walk walk;

	return walk_to(&walk, root, path) < 0 ? -1 : TAKE_FD(walk.at);
}

int reopen(int fd)
{
	int again = open(fd_path(fd).text, READ_FLAGS);

	if (again < 0 && (again = fcntl(fd, F_DUPFD_CLOEXEC, 0)) >= 0) /* no /proc */
		lseek(again, 0, SEEK_SET);
	return again;
}

struct error *open_error(int os_code)
{
	return error_new("%s", os_code == ENODEV   ? "not a regular file"
			       : os_code == ENOENT ? "no such file"
						   : strerror(os_code));
}
