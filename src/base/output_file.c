#include "base/output_file.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/copy.h"
#include "base/path.h"
#include "base/staged_file.h"
#include "base/sudo.h"

#define MAX_LINKS 16

struct output {
	struct output_file file;
	enum output_mode mode;
	mode_t permissions;
	int directory;
	char directory_path[PATH_MAX]; /* with no link in it; "" where /proc does not say */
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

/* Anything that another user made may have been planted. Under --sudo, we are the caller. */
static bool is_ours(const struct stat *status)
{
	return status->st_uid == (uid_t)setfsuid((uid_t)-1) || status->st_uid == 0;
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

static struct error *open_staged(struct output *output)
{
	if (staged_file_create(&output->staged, output->directory, output->permissions) < 0)
		return error_os(errno, "cannot create %s", output->path);
	if (!output->directory_path[0] &&
	    readlink(fd_path(output->directory).text, output->directory_path, PATH_MAX - 1) < 0)
		output->directory_path[0] = '\0';
	sudo_give(output->staged.fd);
	output->file.fd = output->staged.fd;
	output->file.seekable = true;
	return NULL;
}

/*
 * Follows links of our own, such as /dev/stdout. Another user's is replaced, not followed. Gives
 * the status of what is there: a regular file's where that is to be replaced, or there is nothing.
 */
static struct error *find_target(struct output *output, struct stat *status)
{
	TRY(move_to(output, output->path));
	for (int links = 0; links < MAX_LINKS; links++) {
		AUTO_CLOSE int found =
			openat(output->directory, output->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		char target[PATH_MAX] = { 0 };
		bool exists = found >= 0 && fstat(found, status) == 0;

		if (exists && (!S_ISLNK(status->st_mode) || is_in_proc(output->directory)))
			return NULL;
		if (!exists || !is_ours(status) ||
		    readlinkat(found, "", target, sizeof(target) - 1) < 0) {
			status->st_mode = S_IFREG;
			return NULL;
		}
		TRY(move_to(output, target));
	}
	return error_os(ELOOP, "cannot create %s", output->path);
}

static struct error *open_target(struct output *output)
{
	struct stat status = { 0 };

	TRY(find_target(output, &status));
	if (S_ISREG(status.st_mode))
		return open_staged(output);
	return S_ISLNK(status.st_mode) ? open_stream(output, O_APPEND)
				       : open_special(output, &status);
}

static struct output *output_new(const char *path, const char *suffix, enum output_mode mode,
				 mode_t permissions)
{
	size_t path_size = strlen(path) + strlen(suffix) + 1;
	struct output *output = malloc(sizeof(*output) + path_size);
	if (!output)
		return NULL;

	*output = (struct output){ .file = { .fd = STDOUT_FILENO, .path = output->path },
				   .mode = mode,
				   .permissions = permissions,
				   .directory = -1,
				   .staged = STAGED_FILE_INIT,
				   .stream = -1 };
	snprintf(output->path, path_size, "%s%s", path, suffix);
	return output;
}

struct error *output_file_open(const char *path, enum output_mode mode, mode_t permissions,
			       struct output_file **out)
{
	struct output *output = output_new(path, "", mode, permissions);
	if (!output)
		return error_no_memory();

	AUTO(output_file_free) struct output_file *file = &output->file;
	if (!path_is_standard(path))
		TRY(open_target(output));
	*out = TAKE(file);
	return NULL;
}

/* Makes what is missing of the path. It had no link in it, so one is now somebody's trap. */
static int remake_directory(const char *path)
{
	const int flags = O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	AUTO_FREE char *copy = strdup(path);
	AUTO_CLOSE int directory = copy && *path == '/' ? open("/", O_PATH | flags) : -1;
	char *rest = copy;

	for (char *name; directory >= 0 && (name = strtok_r(rest, "/", &rest));) {
		AUTO_CLOSE int parent = TAKE_FD(directory);

		directory = openat(parent, name, O_PATH | flags);
		if (directory >= 0 || errno != ENOENT || mkdirat(parent, name, 0777) < 0)
			continue;
		directory = openat(parent, name, O_RDONLY | flags);

		struct stat status;
		if (directory >= 0 && fstat(directory, &status) == 0 && is_ours(&status))
			sudo_give(directory);
	}
	return TAKE_FD(directory);
}

struct error *output_file_open_beside(const struct output_file *first, const char *suffix,
				      enum output_mode mode, struct output_file **out)
{
	const struct output *model = container_of(first, struct output, file);
	struct output *output = output_new(first->path, suffix, mode, model->permissions);
	if (!output)
		return error_no_memory();

	AUTO(output_file_free) struct output_file *file = &output->file;
	if (snprintf(output->name, sizeof(output->name), "%s%s", model->name, suffix) > NAME_MAX)
		return error_os(ENAMETOOLONG, "cannot create %s", output->path);
	memcpy(output->directory_path, model->directory_path, PATH_MAX);
	output->directory = remake_directory(output->directory_path);
	if (output->directory < 0)
		output->directory = fcntl(model->directory, F_DUPFD_CLOEXEC, 0);
	TRY(open_staged(output));
	*out = TAKE(file);
	return NULL;
}

static struct error *rename_with(const struct output *output, const char *suffix)
{
	char name[2 * sizeof(output->name)];

	snprintf(name, sizeof(name), "%s%s", output->name, suffix);
	if (renameat(output->directory, output->name, output->directory, name) == 0)
		return NULL;
	return error_os(errno, "cannot rename %s to %s%s", output->path, output->path, suffix);
}

struct error *output_file_retire(const char *path)
{
	struct output *output = output_new(path, "", OUTPUT_KEEP_OLD, 0);
	if (!output)
		return error_no_memory();

	AUTO(output_file_free) struct output_file *file = &output->file;
	struct stat status;
	if (path_is_standard(file->path) || stat(path, &status) < 0)
		return NULL;
	TRY(find_target(output, &status));
	return S_ISREG(status.st_mode) ? rename_with(output, ".old") : NULL;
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

/* Whether its directory is still where it was, and it has its name there if it ever had. */
static bool is_in_place(const struct output *output, bool *name_is_taken)
{
	AUTO_CLOSE int found = remake_directory(output->directory_path);
	int directory = found >= 0 ? found : output->directory;
	struct stat ours, there;

	*name_is_taken = false;
	if (!output->committed)
		return fstat(output->directory, &ours) == 0 && fstat(directory, &there) == 0 &&
		       is_same_file(&ours, &there) &&
		       (!output->staged.temporary_name[0] ||
			faccessat(directory, output->staged.temporary_name, F_OK, 0) == 0);
	if (fstatat(directory, output->name, &there, AT_SYMLINK_NOFOLLOW) < 0)
		return false;
	*name_is_taken = fstat(output->file.fd, &ours) < 0 || !is_same_file(&ours, &there);
	return !*name_is_taken;
}

struct error *output_file_settle(struct output_file *file, const char *suffix, bool *displaced)
{
	struct output *output = container_of(file, struct output, file);
	AUTO(output_file_free) struct output_file *copy = NULL;
	bool name_is_taken;
	struct stat status;

	*displaced = false;
	if (!file->seekable)
		return NULL;
	if (is_in_place(output, &name_is_taken)) {
		TRY(output_file_commit(file));
		return *suffix ? rename_with(output, suffix) : NULL;
	}
	*displaced = name_is_taken && !*suffix;
	if (fstat(file->fd, &status) < 0)
		return error_os(errno, "cannot read %s", file->path);

	/* A file that has lost its last name cannot get another. */
	struct error *err = output_file_open_beside(file, suffix, output->mode, &copy);
	if (copy)
		err = copy_range(file->fd, 0, (uint64_t)status.st_size, copy->fd);
	if (copy && !err)
		err = output_file_commit(copy);
	return err ? error_wrap(err, "cannot put %s back", file->path) : NULL;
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
