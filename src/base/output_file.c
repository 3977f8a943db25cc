#include "base/output_file.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/path.h"
#include "base/staged_file.h"
#include "base/sudo.h"

#define MAX_LINKS 16

struct output {
	struct output_file file;
	enum output_mode mode;
	int directory;
	char name[NAME_MAX + 1];
	struct staged_file staged;
	int stream; /* a device or FIFO */
	bool committed;
	char path[];
};

/* Makes `directory` and `name` those of a path, which is relative to the present ones. */
static struct error *move_to(struct output *output, const char *path)
{
	const char *slash = strrchr(path, '/');
	const char *name = slash ? slash + 1 : path;
	AUTO_FREE char *parent = slash ? strndup(path, (size_t)(name - path)) : strdup(".");

	if (!parent)
		return error_no_memory();
	if (!*name || strlen(name) > NAME_MAX)
		return error_os(*name	? ENAMETOOLONG
				: slash ? EISDIR
					: ENOENT,
				"cannot create %s", output->path);

	int directory = openat(output->directory < 0 ? AT_FDCWD : output->directory, parent,
			       O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (directory < 0)
		return error_os(errno, "cannot create %s", output->path);
	fd_close(&output->directory);
	output->directory = directory;
	snprintf(output->name, sizeof(output->name), "%s", name);
	return NULL;
}

/* Anything that another user made may have been planted. */
static bool is_ours(const struct stat *status)
{
	return status->st_uid == geteuid() || status->st_uid == 0;
}

static bool is_in_proc(int directory)
{
	struct statfs system;

	return fstatfs(directory, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

static struct error *open_stream(struct output *output, int flags)
{
	output->stream =
		openat(output->directory, output->name, O_WRONLY | O_CLOEXEC | O_NOCTTY | flags);
	if (output->stream < 0)
		return error_os(errno, "cannot open %s", output->path);
	output->file.fd = output->stream;
	return NULL;
}

static struct error *open_special(struct output *output, const struct stat *status)
{
	struct sudo_user user;

	if (S_ISFIFO(status->st_mode) && !is_ours(status) &&
	    !(sudo_user(&user) && user.uid == status->st_uid))
		return error_new("%s is a FIFO of another user; choose another name", output->path);
	return open_stream(output, O_NOFOLLOW);
}

static struct error *open_staged(struct output *output, mode_t permissions)
{
	if (staged_file_create(&output->staged, output->directory, permissions) < 0)
		return error_os(errno, "cannot create %s", output->path);
	sudo_give(output->staged.fd);
	output->file.fd = output->staged.fd;
	output->file.seekable = true;
	return NULL;
}

/* Follows links of our own, such as /dev/stdout. Another user's is replaced, not followed. */
static struct error *open_target(struct output *output, mode_t permissions)
{
	TRY(move_to(output, output->path));
	for (int links = 0; links < MAX_LINKS; links++) {
		AUTO_CLOSE int found =
			openat(output->directory, output->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		char target[PATH_MAX] = { 0 };
		struct stat status;

		if (found < 0 || fstat(found, &status) < 0 || S_ISREG(status.st_mode))
			return open_staged(output, permissions);
		if (!S_ISLNK(status.st_mode))
			return open_special(output, &status);
		if (is_in_proc(output->directory))
			return open_stream(output, O_APPEND);
		if (!is_ours(&status) || readlinkat(found, "", target, sizeof(target) - 1) < 0)
			return open_staged(output, permissions);
		TRY(move_to(output, target));
	}
	return error_os(ELOOP, "cannot create %s", output->path);
}

struct error *output_file_open(const char *path, enum output_mode mode, mode_t permissions,
			       struct output_file **out)
{
	size_t path_size = strlen(path) + 1;
	struct output *output = malloc(sizeof(*output) + path_size);
	if (!output)
		return error_no_memory();

	*output = (struct output){ .file = { .fd = STDOUT_FILENO, .path = output->path },
				   .mode = mode,
				   .directory = -1,
				   .staged = STAGED_FILE_INIT,
				   .stream = -1 };
	memcpy(output->path, path, path_size);

	AUTO(output_file_free) struct output_file *file = &output->file;
	if (!path_is_standard(path))
		TRY(open_target(output, permissions));
	*out = TAKE(file);
	return NULL;
}

struct error *output_file_commit(struct output_file *file)
{
	struct output *output = container_of(file, struct output, file);
	char old_name[sizeof(output->name) + sizeof(".old")];
	bool moved = false;

	if (!file->seekable || output->committed)
		return NULL;
	snprintf(old_name, sizeof(old_name), "%s.old", output->name);
	if (output->mode == OUTPUT_KEEP_OLD) {
		moved = renameat(output->directory, output->name, output->directory, old_name) == 0;
		if (!moved && errno != ENOENT)
			return error_os(errno, "cannot rename %s to %s.old", file->path,
					file->path);
	}
	if (staged_file_publish(&output->staged, output->name) < 0) {
		int cause = errno;

		if (moved)
			renameat(output->directory, old_name, output->directory, output->name);
		return error_os(cause, "cannot create %s", file->path);
	}
	output->committed = true;
	return NULL;
}

void output_file_free(struct output_file *file)
{
	if (!file)
		return;

	struct output *output = container_of(file, struct output, file);
	staged_file_release(&output->staged);
	fd_close(&output->stream);
	fd_close(&output->directory);
	free(output);
}
