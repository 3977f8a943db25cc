/* Which tasks to record. */
#pragma once

#include <stdint.h>

#include "record/host/cpu_list.h"

typedef ARRAY(uint32_t) id_list;

/* Processes and threads are followed into all that they start. The filters narrow the rest. */
struct target {
	bool all;
	id_list pids, tids;
	bool by_uid;
	uint32_t uid;
	uint64_t cgroup_id; /* 0: any */
	bool cgroup_is_v1;
	cpu_list cpus; /* empty: any */
};

/* These take the text of an option, and refuse what does not exist. */
struct error *target_add_processes(struct target *target, const char *list);
struct error *target_add_threads(struct target *target, const char *list);
struct error *target_set_user(struct target *target, const char *user);
struct error *target_set_cgroup(struct target *target, const char *path);
struct error *target_add_cpus(struct target *target, const char *list);
void target_release(struct target *target);

static inline bool target_names_tasks(const struct target *target)
{
	return target->pids.count || target->tids.count;
}

static inline bool target_has_filter(const struct target *target)
{
	return target->by_uid || target->cgroup_id || target->cpus.count;
}

/* Whether it starts from every task in the pid namespace. */
static inline bool target_is_everyone(const struct target *target)
{
	return !target_names_tasks(target) && (target->all || target_has_filter(target));
}

/* Whether it names tasks, and all of those have exited. */
bool target_has_ended(const struct target *target);
