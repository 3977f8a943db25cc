#include "base/sudo.h"

#include "base/units.h"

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
