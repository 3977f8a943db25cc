/* The files that a stream's mappings name, and the build ids that it gives them. */
#pragma once

#include "base/table.h"
#include "perfdata/sideband.h"
#include "perfdata/tool.h"

#define KERNEL_PATH "[kernel.kallsyms]"
#define VDSO_PATH "[vdso]"
/* Ends the path of a file with no id, where the bare path would give it another file's. */
#define OTHER_FILE_SUFFIX " (other)"
#define HOST_MACHINE_PID (-1)

enum file_kind {
	FILE_REGULAR,
	FILE_ANONYMOUS, /* also heap, stack and hugetlb: where JITs put code */
	FILE_VDSO,
	FILE_KERNEL,
	FILE_MODULE,
};

/* Where the stream was recorded, from its feature sections, as uname has it; "" until then. */
struct origin {
	char arch[65], hostname[65], release[65];
	struct build_id kernel_id; /* once the stream gives one */
};

/* One version of one file. It lives as long as the machine, so its address identifies it. */
struct file {
	const char *path; /* without " (deleted)"; "[kernel.kallsyms]" for the kernel */
	enum file_kind kind;
	unsigned cpumode;
	int32_t machine_pid; /* HOST_MACHINE_PID, or the guest's */
	const struct origin *origin;
	struct inode_id inode;
	struct build_id id; /* as far as the stream has given one */
	bool id_in_mapping; /* its mmap records carry the id, so it needs no entry */
	bool shares_path;   /* an earlier file has this path */
	bool renamed;	    /* its mmap records need OTHER_FILE_SUFFIX */
	bool narrow;	    /* the vdso of a 32-bit process */
	size_t index;	    /* from 0 with no gaps, for side tables */
	/* For the kernel, the symbol whose address is the mapping's file_offset: "_text". */
	const char *reference_symbol;
	/* Its first executable mapping. For the kernel, the offset is that symbol's address. */
	uint64_t code_start, code_offset, code_size;
};

struct file_set {
	struct table files, paths;
	struct origin origin;
	struct buffer key;
};

enum file_kind file_kind_of(const struct mmap_fields *mmap);
/* Of the path without a final " (deleted)". */
size_t file_path_length(const char *path);

struct error *file_set_intern(struct file_set *set, const struct mmap_fields *mmap,
			      struct file **out);
/* Gives the id to the files at the entry's path that have none, now and later. */
struct error *file_set_add_entry(struct file_set *set, const struct build_id_entry *entry);
/*
 * An entry gives its id to every file at a path, so only one file can have it. For a tool that has
 * settled this file's id, or its lack of one: what must it tell its delegate?
 */
enum file_claim {
	FILE_CLAIM_NOTHING,
	FILE_CLAIM_ENTRY,
	FILE_CLAIM_MAPPINGS, /* as mapping_fields gives them, since the path means another file */
};
enum file_claim file_claim_path(struct file *file);
/* Gives the chain an entry for each path that has an id. */
struct error *file_set_describe(const struct file_set *set, bool swap, struct tool *chain);
void file_set_release(struct file_set *set);

static inline bool cpumode_is_guest(unsigned cpumode)
{
	return cpumode == PERF_RECORD_MISC_GUEST_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_USER;
}

static inline bool cpumode_is_kernel(unsigned cpumode)
{
	return cpumode == PERF_RECORD_MISC_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_KERNEL;
}

/* The cpumode of the callchain entries that follow a PERF_CONTEXT_* marker. */
static inline unsigned cpumode_after_marker(uint64_t marker, unsigned before)
{
	switch (marker) {
	case PERF_CONTEXT_HV:
		return PERF_RECORD_MISC_HYPERVISOR;
	case PERF_CONTEXT_KERNEL:
		return PERF_RECORD_MISC_KERNEL;
	case PERF_CONTEXT_USER:
		return PERF_RECORD_MISC_USER;
	case PERF_CONTEXT_GUEST_KERNEL:
		return PERF_RECORD_MISC_GUEST_KERNEL;
	case PERF_CONTEXT_GUEST_USER:
		return PERF_RECORD_MISC_GUEST_USER;
	default:
		return before;
	}
}
