/* The path of a file in a task's directory of /proc. */
#pragma once

#include <inttypes.h>
#include <stdio.h>

/* Returned by value, so that `proc_path(pid, "maps").text` can stand in a call. */
struct proc_path {
	char text[64];
};

static inline struct proc_path proc_path(uint32_t pid, const char *name)
{
	struct proc_path path;

	snprintf(path.text, sizeof(path.text), "/proc/%" PRIu32 "/%s", pid, name);
	return path;
}
