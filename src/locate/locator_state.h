/* What the locator's files share. */
#pragma once

#include <sys/utsname.h>

#include "locate/archive_reader.h"
#include "locate/debuginfod.h"
#include "locate/locator.h"
#include "locate/pins.h"
#include "objfile/elf_identity.h"

struct locator {
	const struct log *log;
	bool read_only_cache, warned_of_cache;
	int symfs; /* or -1 */
	struct utsname host;
	struct cache *cache;
	struct pins *pins;	 /* NULL unless live */
	struct archive *archive; /* NULL until one is opened */
	struct debuginfod debuginfod;
	uint64_t recorded_until_ns; /* wall clock; 0 where unknown */
	struct kallsyms_copy kallsyms;
	struct kallsyms *running_symbols; /* of that copy, once they are wanted */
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

enum host_relation locator_host_of(const struct locator *locator, const struct file *file);
/* An O_PATH descriptor of the root of a live or noted process, or -1. */
int locator_root_of(struct locator *locator, uint32_t pid);
/* Looks on disk, by path. */
struct error *locator_search(struct locator *locator, const struct process *process,
			     const struct file *file, struct found *out);
/* Looks in the archive and the cache for an ELF file with this id. Gives -1 if there is none. */
int locator_open_stored(struct locator *locator, const struct build_id *id, const char *name);
/* Takes the outcome of a write to the cache, and warns of the first failure. */
void locator_note_store(struct locator *locator, struct error *err);

/* For the kernel, its modules and the vdso. */
struct error *locator_open_kernel_file(struct locator *locator, const struct file *file, int *fd);
struct error *locator_identify_kernel_file(struct locator *locator, const struct file *file,
					   struct build_id *id);
