#include "base/sudo.h"

#include <grp.h>
#include <limits.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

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

/* The kernel takes it away with the other rights over files, once the fsuid is not root's. */
static void regain_right_to_read(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	if (syscall(SYS_capget, &header, sets) < 0)
		return;
	sets[0].effective |= sets[0].permitted & CAP_TO_MASK(CAP_DAC_READ_SEARCH);
	syscall(SYS_capset, &header, sets);
}

struct error *sudo_write_as_peer(int socket)
{
	struct ucred peer;
	socklen_t peer_size = sizeof(peer), groups_size = NGROUPS_MAX * sizeof(gid_t);
	AUTO_FREE gid_t *groups = malloc(groups_size);

	if (!groups)
		return error_no_memory();
	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) < 0 ||
	    getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups, &groups_size) < 0 ||
	    setgroups(groups_size / sizeof(gid_t), groups) < 0)
		return error_os(errno, "cannot take on the caller's groups");
	setfsgid(peer.gid);
	setfsuid(peer.uid);
	/* These report no failure, only the id that holds. */
	if ((gid_t)setfsgid(peer.gid) != peer.gid || (uid_t)setfsuid(peer.uid) != peer.uid)
		return error_os(EPERM, "cannot take on the caller's rights to files");
	regain_right_to_read();
	return NULL;
}
