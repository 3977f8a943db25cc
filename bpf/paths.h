/* Paths of files and cgroups. bpf_d_path is not allowed in our hooks. */
#pragma once

#include "file_types.h"
#include "sections.h"

#define MAX_PATH_STEPS 48
#define SEARCHED_STACK_WORDS 512

struct workspace {
	struct dentry___files *dentry, *root_dentry;
	struct vfsmount___files *mount, *root_mount;
	struct cgroup *cgroup;
	struct file___files *file;
	/* Of the files that a poll or an event loop watches. */
	struct file___files *first_watched, *asked_file;
	__u32 watches_others, asked_files;
	struct list_head___files *link;
	__u64 stack_address, stack_depth, stack[SEARCHED_STACK_WORDS];
	struct wire_call call;
};
_Static_assert(sizeof(struct workspace) <= WORKSPACE_SIZE, "it fits");

/* Is free until the slot's stacks are taken. */
static __always_inline struct workspace *workspace_of(struct slot *slot)
{
	return (struct workspace *)slot->data;
}

/* Begins a global function, which is given only the slot's `id`. */
#define OPEN_WORKSPACE(slot, work)       \
	struct slot *slot = slot_at(id); \
	if (!slot)                       \
		return 0;                \
	UNUSED struct workspace *work = workspace_of(slot)

static __always_inline bool path_add(struct wire_path *path, const char *name, bool in_user)
{
	__u64 at = path->size;

	OPAQUE(at);
	if (at >= WIRE_PATH_SIZE)
		return false;

	long size = in_user ? bpf_probe_read_user_str(path->names + at, WIRE_NAME_SIZE, name)
			    : bpf_probe_read_kernel_str(path->names + at, WIRE_NAME_SIZE, name);
	if (size <= 0)
		return false;
	path->size = at + size;
	return true;
}

/* Gives whether there is more. */
__noinline int path_step(__u32 id)
{
	OPEN_WORKSPACE(slot, work);
	struct wire_path *path = &work->call.path;
	struct dentry___files *dentry = work->dentry;
	struct vfsmount___files *visible = work->mount;

	if (dentry == work->root_dentry && visible == work->root_mount) {
		path->end = WIRE_PATH_ROOT;
		return false;
	}
	if (dentry == BPF_CORE_READ(visible, mnt_root)) {
		struct mount___files *mount =
			(void *)visible - OFFSET_OF(struct mount___files, mnt);
		struct mount___files *parent = BPF_CORE_READ(mount, mnt_parent);

		if (parent == mount)
			path->end = WIRE_PATH_ROOT;
		work->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
		work->mount = ADDRESS_OF(parent, mnt);
		return parent != mount;
	}
	if (!path_add(path, BPF_CORE_READ(dentry, d_name.name), false))
		return false;
	work->dentry = BPF_CORE_READ(dentry, d_parent);
	if (work->dentry == dentry)
		path->end = WIRE_PATH_NOWHERE;
	return work->dentry != dentry;
}

static __always_inline void path_begin_at(struct workspace *work, struct path___files *from)
{
	work->dentry = BPF_CORE_READ(from, dentry);
	work->mount = BPF_CORE_READ(from, mnt);
}

/* Adds the names from where path_begin_at said up to the task's own root. */
__noinline int path_walk(__u32 id)
{
	OPEN_WORKSPACE(slot, work);
	struct task_struct___files *task = FILES_OF(slot->task);
	struct fs_struct___files *fs = BPF_CORE_READ(task, fs);

	work->root_dentry = BPF_CORE_READ(fs, root.dentry);
	work->root_mount = BPF_CORE_READ(fs, root.mnt);
	for (int i = 0; i < MAX_PATH_STEPS && path_step(id); i++)
		;
	return 0;
}

__noinline int cgroup_path_step(__u32 id)
{
	OPEN_WORKSPACE(slot, work);
	struct cgroup *cgroup = work->cgroup;
	struct kernfs_node___files *node = (void *)BPF_CORE_READ(cgroup, kn);

	work->cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	if (!work->cgroup)
		work->call.path.end = WIRE_PATH_ROOT;
	return work->cgroup && path_add(&work->call.path, BPF_CORE_READ(node, name), false);
}
