#include "base/sudo.h"

#include <string.h>
#include <sys/stat.h>

#include "base/units.h"
#include "base/users.h"

static bool read_id(const char *variable, uint64_t *id)
{
	const char *text = secure_getenv(variable);

	if (!text)
		return false;

	AUTO(error_free) struct error *err = number_parse(text, 0, UINT32_MAX - 1, id);
	return !err;
}

bool sudo_user(struct sudo_user *out)
{
	uint64_t uid;
	uint64_t gid;

	if (geteuid() != 0 || !read_id("SUDO_UID", &uid) || uid == 0)
		return false;
	out->uid = (uid_t)uid;
	out->gid = read_id("SUDO_GID", &gid) ? (gid_t)gid : (gid_t)-1;
	return true;
}

void sudo_give(int fd)
{
	struct sudo_user user;

	if (sudo_user(&user) && fchown(fd, user.uid, user.gid) < 0)
		errno = 0; /* a file system without owners: the file is still good */
}

static bool is_directory_of(const char *path, uid_t uid)
{
	struct stat status;

	return path && stat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == uid;
}

char *sudo_home(void)
{
	const char *home = secure_getenv("HOME");
	struct sudo_user user;
	struct user listed;

	if (!sudo_user(&user))
		return NULL;
	if (!is_directory_of(home, user.uid)) /* sudo sets it to root's, unless told not to */
		home = user_by_id(user.uid, &listed) ? listed.entry.pw_dir : NULL;
	return is_directory_of(home, user.uid) ? strdup(home) : NULL;
}
