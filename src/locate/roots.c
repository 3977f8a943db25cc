/*
 * A descriptor on a mount makes umount fail. So we hold only the top of another mount namespace,
 * which is not unmounted that way, and remember a chroot by its path.
 */
#include "locate/roots.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/proc_path.h"
#include "base/safe_open.h"
#include "base/units.h"

#define SWEEP_INTERVAL_NS (500 * NS_PER_MS)
#define SWEEPS_AFTER_EXIT 6
#define MAX_NAMESPACES 64
#define MAX_TENANTS 8192
#define MAX_TENANTS_SEARCHED 256

struct mount_namespace {
	int top;
	int handle; /* keeps every mount of it alive */
	size_t tenants;
};

struct tenant {
	struct mount_namespace *home; /* NULL: ours */
	char *chroot;		      /* from the top of its namespace */
	int sweeps_since_exit;
};

int process_open_mapping(uint32_t pid, uint64_t start, uint64_t end)
{
	char name[48];

	snprintf(name, sizeof(name), "map_files/%" PRIx64 "-%" PRIx64, start, end);
	return open_regular(proc_path(pid, name).text);
}

/* 0 where the process is gone. */
static ino_t namespace_of(uint32_t pid)
{
	struct stat status;

	return stat(proc_path(pid, "ns/mnt").text, &status) == 0 ? status.st_ino : 0;
}

/* Gives 0 for our own namespace. False where the process is gone. */
static bool read_root(uint32_t pid, ino_t ours, ino_t *namespace, char chroot[PATH_MAX])
{
	ssize_t length = readlink(proc_path(pid, "root").text, chroot, PATH_MAX - 1);
	ino_t theirs = length < 0 ? 0 : namespace_of(pid);

	if (!theirs || !ours)
		return false;
	chroot[length] = '\0';
	*namespace = theirs == ours ? 0 : theirs;
	return true;
}

bool process_has_own_root(uint32_t pid)
{
	char chroot[PATH_MAX];
	ino_t namespace;

	return read_root(pid, namespace_of(getpid()), &namespace, chroot) &&
	       (namespace || strcmp(chroot, "/") != 0);
}

static int open_live_root(uint32_t pid)
{
	return open(proc_path(pid, "root").text, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static void leave(struct roots *roots, struct mount_namespace *home)
{
	if (!home || --home->tenants)
		return;
	fd_close(&home->top);
	fd_close(&home->handle);
	table_remove(&roots->namespaces, home);
}

static void forget(struct roots *roots, struct tenant *tenant)
{
	if (!tenant)
		return;
	leave(roots, tenant->home);
	free(tenant->chroot);
	table_remove(&roots->tenants, tenant);
}

static struct mount_namespace *enter(struct roots *roots, ino_t namespace, uint32_t pid,
				     bool at_top, bool whole)
{
	bool added;

	if (table_count(&roots->namespaces) >= MAX_NAMESPACES &&
	    !table_find(&roots->namespaces, &namespace, sizeof(namespace)))
		return NULL;

	struct mount_namespace *home = table_intern(&roots->namespaces, &namespace,
						    sizeof(namespace), sizeof(*home), &added);
	if (!home)
		return NULL;
	if (added)
		home->top = home->handle = -1;
	home->tenants++;

	int top = at_top ? open_live_root(pid) : -1; /* anew, since pivot_root moves it */
	if (top >= 0) {
		fd_close(&home->top);
		home->top = top;
	}
	if (whole && home->handle < 0)
		home->handle = open(proc_path(pid, "ns/mnt").text, O_RDONLY | O_CLOEXEC);
	return home;
}

void roots_note(struct roots *roots, uint32_t pid, bool whole)
{
	char chroot[PATH_MAX];
	ino_t namespace;

	if (!roots->own_namespace)
		roots->own_namespace = namespace_of(getpid());
	if (!read_root(pid, roots->own_namespace, &namespace, chroot))
		return;

	bool at_top = strcmp(chroot, "/") == 0;
	struct mount_namespace *home =
		namespace ? enter(roots, namespace, pid, at_top, whole) : NULL;

	forget(roots, table_find(&roots->tenants, &pid, sizeof(pid)));
	if (namespace ? !home : at_top)
		return;
	if (table_count(&roots->tenants) >= MAX_TENANTS)
		forget(roots, table_first(&roots->tenants));

	struct tenant *tenant =
		table_intern(&roots->tenants, &pid, sizeof(pid), sizeof(*tenant), NULL);
	if (!tenant) {
		leave(roots, home);
		return;
	}
	*tenant = (struct tenant){ .home = home, .chroot = strdup(chroot) };
	if (!tenant->chroot)
		forget(roots, tenant);
}

static int open_noted_root(const struct tenant *tenant)
{
	if (!tenant->home)
		return open(tenant->chroot, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return resolve_in(tenant->home->top, tenant->chroot);
}

int roots_open(struct roots *roots, uint32_t pid)
{
	const struct tenant *tenant = table_find(&roots->tenants, &pid, sizeof(pid));
	int root = open_live_root(pid);

	return root < 0 && tenant ? open_noted_root(tenant) : root;
}

static bool share_root(const struct tenant *a, const struct tenant *b)
{
	return a->home == b->home && strcmp(a->chroot, b->chroot) == 0;
}

int roots_open_recent(struct roots *roots, size_t index)
{
	const struct tenant *changes[MAX_TENANTS_SEARCHED];
	size_t count = 0;

	TABLE_FOR_EACH(struct tenant, tenant, &roots->tenants)
		if (!count || !share_root(tenant, changes[(count - 1) % COUNT_OF(changes)]))
			changes[count++ % COUNT_OF(changes)] = tenant;

	for (size_t back = 1; back <= MIN(count, COUNT_OF(changes)); back++) {
		const struct tenant *tenant = changes[(count - back) % COUNT_OF(changes)];
		size_t newer = 1;

		while (newer < back &&
		       !share_root(tenant, changes[(count - newer) % COUNT_OF(changes)]))
			newer++;
		if (newer == back && index-- == 0)
			return open_noted_root(tenant);
	}
	return -1;
}

void roots_sweep(struct roots *roots)
{
	if (!table_first(&roots->tenants) || monotonic_ns() < roots->next_sweep_ns)
		return;
	roots->next_sweep_ns = monotonic_ns() + SWEEP_INTERVAL_NS;
	TABLE_FOR_EACH(struct tenant, tenant, &roots->tenants) {
		const uint32_t *pid = table_key(tenant, NULL);
		bool ended =
			tenant->sweeps_since_exit || (kill((pid_t)*pid, 0) < 0 && errno == ESRCH);

		if (ended && ++tenant->sweeps_since_exit > SWEEPS_AFTER_EXIT)
			forget(roots, tenant);
	}
}

void roots_release(struct roots *roots)
{
	TABLE_FOR_EACH(struct tenant, tenant, &roots->tenants)
		forget(roots, tenant);
}
