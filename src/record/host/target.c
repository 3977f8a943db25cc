#include "record/host/target.h"

#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/text.h"
#include "base/units.h"
#include "base/users.h"
#include "record/host/proc.h"

DEFINE_CLEANUP(FILE *, endmntent)

static struct error *add_ids(id_list *ids, const char *list, bool processes)
{
	const char *noun = processes ? "process" : "thread";
	AUTO_FREE char *copy = strdup(list);
	size_t before = ids->count;
	char *rest = NULL;

	if (!copy)
		return error_no_memory();
	/* Blanks too, for the sake of "$(pidof …)" and "$(pgrep …)". */
	for (char *word = strtok_r(copy, ", \t\r\n", &rest); word;
	     word = strtok_r(NULL, ", \t\r\n", &rest)) {
		struct proc_task task;
		uint64_t id;

		TRY(number_parse(word, 1, INT32_MAX, &id));
		if (!proc_read_task(id, &task) || task.process_ended)
			return error_new(
				"no %s %s runs in this pid namespace; 'ps -e%s' lists those "
				"that do",
				noun, word, processes ? "" : "L");
		if (!ARRAY_PUSH(*ids, processes ? task.pid : (uint32_t)id))
			return error_no_memory();
	}
	return ids->count > before ? NULL : error_new("no %s id is given", noun);
}

struct error *target_add_processes(struct target *target, const char *list)
{
	return add_ids(&target->pids, list, true);
}

struct error *target_add_threads(struct target *target, const char *list)
{
	return add_ids(&target->tids, list, false);
}

struct error *target_set_user(struct target *target, const char *user)
{
	struct user listed;
	uint64_t number;

	target->by_uid = true;
	if (user_by_name(user, &listed)) {
		target->uid = listed.entry.pw_uid;
		return NULL;
	}

	AUTO(error_free) struct error *err = number_parse(user, 0, UINT32_MAX - 1, &number);
	if (err)
		return error_new("there is no user '%s'; give a name or a number that 'id' shows",
				 user);
	target->uid = number;
	return NULL;
}

/* A cgroup's id is the inode number of its directory. */
static bool try_cgroup(struct target *target, const char *mount, const char *path, bool is_v1)
{
	char full[PATH_MAX];
	struct statfs system;
	struct stat status;

	snprintf(full, sizeof(full), "%s/%s", mount, path);
	if (stat(full, &status) < 0 || !S_ISDIR(status.st_mode) || statfs(full, &system) < 0 ||
	    system.f_type != (is_v1 ? CGROUP_SUPER_MAGIC : CGROUP2_SUPER_MAGIC))
		return false;
	target->cgroup_id = status.st_ino;
	target->cgroup_is_v1 = is_v1;
	return true;
}

static bool search_cgroup(struct target *target, const char *path, bool is_v1)
{
	AUTO(endmntent) FILE *mounts = setmntent("/proc/self/mounts", "re");
	char strings[4096];
	struct mntent mount;

	while (mounts && getmntent_r(mounts, &mount, strings, sizeof(strings))) {
		size_t length = strlen(mount.mnt_dir);

		if (strcmp(mount.mnt_type, is_v1 ? "cgroup" : "cgroup2") != 0 ||
		    (is_v1 && !hasmntopt(&mount, "perf_event")))
			continue;
		if (try_cgroup(target, mount.mnt_dir, path, is_v1) ||
		    (strncmp(path, mount.mnt_dir, length) == 0 &&
		     try_cgroup(target, mount.mnt_dir, path + length, is_v1)))
			return true;
	}
	return false;
}

struct error *target_set_cgroup(struct target *target, const char *path)
{
	if (*path && (search_cgroup(target, path, false) || search_cgroup(target, path, true)))
		return NULL;
	return error_new(
		"there is no cgroup '%s' in the v2 hierarchy or in v1's perf_event; give a "
		"path as /proc/PID/cgroup shows it",
		path);
}

struct error *target_add_cpus(struct target *target, const char *list)
{
	AUTO_ARRAY cpu_list online = { 0 };

	TRY(cpu_list_parse(list, &target->cpus));
	TRY(cpu_list_online(&online));
	ARRAY_FOR_EACH(cpu, target->cpus)
		if (cpu_list_has(&online, *cpu))
			return NULL;
	return error_new(
		"no CPU of '%s' is online; /sys/devices/system/cpu/online lists those that "
		"are",
		list);
}

void target_release(struct target *target)
{
	free(target->pids.items);
	free(target->tids.items);
	free(target->cpus.items);
	*target = (struct target){ 0 };
}

bool target_has_ended(const struct target *target)
{
	struct proc_task task;

	ARRAY_FOR_EACH(pid, target->pids)
		if (!proc_is_gone(*pid) && (!proc_read_task(*pid, &task) || !task.process_ended))
			return false;
	ARRAY_FOR_EACH(tid, target->tids)
		if (!proc_is_gone(*tid) && (!proc_read_task(*tid, &task) || !task.thread_ended))
			return false;
	return target_names_tasks(target);
}
