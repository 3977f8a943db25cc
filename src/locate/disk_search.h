/* Looks for a mapped file on disk, and takes one only if nothing shows that it is another. */
#pragma once

#include <sys/utsname.h>

#include "locate/pins.h"
#include "machine/machine.h"
#include "objfile/elf_identity.h"

struct disk_search {
	int symfs; /* or -1 */
	struct utsname host;
	struct pins *pins;   /* borrowed; NULL unless the stream is live */
	struct pins *prober; /* the same, or else ones that only ask whether a server answers */
	uint64_t recorded_until_ns; /* wall clock; 0 where unknown */
	struct {
		uint64_t image;
		bool own_root;
	} last_process;
};

/* An open file and what it is. */
struct found {
	int fd;
	uint64_t size;
	struct elf_identity elf;
	bool is_copy; /* that we made */
};

static inline void found_release(struct found *found)
{
	fd_close(&found->fd);
}

#define AUTO_FOUND __attribute__((cleanup(found_release)))

enum host_relation {
	HOST_UNKNOWN, /* the stream names none, as one that was made up */
	HOST_SAME,
	HOST_ALIKE, /* another name on our kernel release, as containers and CI runners have */
	HOST_OTHER,
};

enum host_relation disk_search_host_of(const struct disk_search *disk, const struct file *file);
/* An O_PATH descriptor of the root of a live or noted process, or -1. */
int disk_search_root_of(const struct disk_search *disk, uint32_t pid);
/* process may be NULL. */
struct error *disk_search_find(struct disk_search *disk, const struct process *process,
			       const struct file *file, struct found *out);
/* A separate debug file, where gdb would look for it, or -1. debug_link may be NULL. */
int disk_search_debug_file(const struct disk_search *disk, const struct file *file,
			   const struct build_id *id, const char *debug_link);
