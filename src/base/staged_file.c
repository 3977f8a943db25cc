#include "base/staged_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>

#include "base/units.h"

struct fd_path fd_path(int fd)
{
	struct fd_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

static void invent_name(struct staged_file *file)
{
	uint64_t random;

	if (getrandom(&random, sizeof(random), GRND_NONBLOCK) != sizeof(random))
		random = monotonic_ns() ^ (uint64_t)getpid() << 40;
	snprintf(file->temporary_name, sizeof(file->temporary_name),
		 STAGED_FILE_PREFIX "%016" PRIx64, random);
}

int staged_file_create(struct staged_file *file, int directory, mode_t permissions)
{
	*file = (struct staged_file){ .directory = directory };
	file->fd = openat(directory, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, permissions);
	if (file->fd >= 0 && access(fd_path(file->fd).text, F_OK) == 0)
		return 0;

	/* Not every file system has nameless files, and only /proc can give one a name. */
	fd_close(&file->fd);
	invent_name(file);
	file->fd = openat(directory, file->temporary_name, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC,
			  permissions);
	if (file->fd >= 0)
		return 0;
	file->temporary_name[0] = '\0';
	return -1;
}

static int link_as(const struct staged_file *file, const char *name)
{
	return linkat(AT_FDCWD, fd_path(file->fd).text, file->directory, name, AT_SYMLINK_FOLLOW);
}

int staged_file_publish(struct staged_file *file, const char *name)
{
	if (!file->temporary_name[0]) {
		if (link_as(file, name) == 0)
			return 0;
		invent_name(file);
		if (link_as(file, file->temporary_name) < 0) {
			file->temporary_name[0] = '\0';
			return -1;
		}
	}
	if (renameat(file->directory, file->temporary_name, file->directory, name) < 0)
		return -1;
	file->temporary_name[0] = '\0';
	return 0;
}

void staged_file_release(struct staged_file *file)
{
	int saved = errno;

	if (file->temporary_name[0])
		unlinkat(file->directory, file->temporary_name, 0);
	errno = saved;
	file->temporary_name[0] = '\0';
	fd_close(&file->fd);
}

int staged_link(int directory, const char *name, const char *target)
{
	AUTO_STAGED_FILE struct staged_file link = { .fd = -1, .directory = directory };

	if (symlinkat(target, directory, name) == 0)
		return 0;
	invent_name(&link);
	if (symlinkat(target, directory, link.temporary_name) < 0)
		return -1;
	return staged_file_publish(&link, name);
}
