/*
 * The root directories of processes that do not share ours, kept a little beyond their end. Not
 * thread-safe. Zeroed is empty.
 */
#pragma once

#include "base/table.h"
#include "perfdata/sideband.h"

struct roots {
	ino_t own_namespace;
	struct table namespaces; /* inode to struct mount_namespace */
	struct table tenants;	 /* pid to struct tenant */
	uint64_t next_sweep_ns;
};

/* Remembers a live process's root. With `whole`, the mounts under it outlive the process too. */
void roots_note(struct roots *roots, uint32_t pid, bool whole);
/* An O_PATH descriptor of the root of a live or noted process, or -1. */
int roots_open(struct roots *roots, uint32_t pid);
/* The same for the index-th most recently noted of the distinct roots; -1 past the last. */
int roots_open_recent(struct roots *roots, size_t index);
/* Lets go of the roots of processes that ended a while ago. Cheap to call often. */
void roots_sweep(struct roots *roots);
void roots_release(struct roots *roots);

/* Whether a live process sees other files than we do. */
bool process_has_own_root(uint32_t pid);
/* Opens what the process has mapped at exactly this range, or gives -1. */
int process_open_mapping(uint32_t pid, uint64_t start, uint64_t end);
