#include "locate/disk_search.h"

#include <sys/sysmacros.h>

#include "base/safe_open.h"
#include "base/units.h"
#include "locate/file_match.h"
#include "locate/roots.h"

/* Some file systems and archivers round a file's time down. */
#define TIME_SLACK_NS (2 * NS_PER_MS)

enum route {
	ROUTE_MAPPING, /* the process still maps it */
	ROUTE_PATH,
	ROUTE_GUESS, /* under the root of some other process */
	ROUTE_SYMFS,
};

struct search {
	struct disk_search *disk;
	const struct file *file;
	enum host_relation host;
	struct found *found;
	const char *objection; /* to the first file that was there */
	int os_code;	       /* of the most telling failure to open one */
};

enum host_relation disk_search_host_of(const struct disk_search *disk, const struct file *file)
{
	const char *name = file->origin ? file->origin->hostname : "";
	const char *release = file->origin ? file->origin->release : "";

	if (disk->pins)
		return HOST_SAME;
	if (*release && strcmp(release, disk->host.release) != 0)
		return HOST_OTHER;
	if (!*name)
		return HOST_UNKNOWN;
	return strcmp(name, disk->host.nodename) == 0 ? HOST_SAME : HOST_ALIKE;
}

int disk_search_root_of(const struct disk_search *disk, uint32_t pid)
{
	return disk->pins ? pins_open_root(disk->pins, pid) : roots_open(&(struct roots){ 0 }, pid);
}

static bool was_rewritten(const struct search *search, const struct stat *status)
{
	const struct disk_search *disk = search->disk;

	if (disk->pins)
		return !pins_unchanged(disk->pins, status, &search->file->inode);
	return disk->recorded_until_ns &&
	       file_written_ns(status) > disk->recorded_until_ns + TIME_SLACK_NS;
}

/* A stream that names no host may have made its inodes up. One that is partly right has not. */
static bool inode_is_real(const struct search *search, const struct stat *status)
{
	const struct inode_id *inode = &search->file->inode;

	if (!inode->number)
		return false;
	return search->host == HOST_SAME ||
	       (inode->generation && status->st_dev == makedev(inode->major, inode->minor) &&
		(search->host == HOST_UNKNOWN || status->st_ino == inode->number));
}

/* Why an ELF file is not the mapped one, or NULL. */
static const char *objection_to(const struct search *search, int fd, const struct stat *status,
				const struct elf_identity *elf, enum route route)
{
	const struct file *file = search->file;
	bool same_inode = file->inode.number && file_has_inode(fd, status, &file->inode);

	if (file->id.size)
		return build_id_equal(&file->id, &elf->id) ? NULL
							   : "the file here has another build id";
	if (file->origin && !file_suits_arch(elf, file->origin->arch))
		return "the file here is for another processor";
	if (route == ROUTE_SYMFS)
		return NULL;
	if (same_inode)
		return route != ROUTE_MAPPING && was_rewritten(search, status)
			       ? "it was rewritten after it was mapped"
			       : NULL;
	if (route == ROUTE_GUESS || inode_is_real(search, status))
		return "another file has its path now";
	if (search->host == HOST_OTHER)
		return "it was recorded on another system; '--symfs /' takes the file here anyway";
	if (search->host != HOST_UNKNOWN &&
	    !file_suits_mapping(elf, file, search->host == HOST_ALIKE))
		return "the file here is not laid out like the recorded one";
	return NULL;
}

/* Takes fd, which may be -1 with errno set. */
static bool consider(struct search *search, int fd, enum route route)
{
	AUTO_FOUND struct found candidate = { .fd = fd };
	const char *objection = "not an ELF file";
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0) {
		if (route != ROUTE_MAPPING && route != ROUTE_GUESS && search->os_code == ENOENT)
			search->os_code = errno;
		return false;
	}
	if (elf_identity_read(fd, &candidate.elf))
		objection = objection_to(search, fd, &status, &candidate.elf, route);
	if (objection) {
		search->objection = search->objection ?: objection;
		return false;
	}
	candidate.size = (uint64_t)status.st_size;
	*search->found = candidate;
	candidate.fd = -1;
	return true;
}

static bool try_mappings(struct search *search, const struct process *process)
{
	const struct mapping *mapping = process_find_file(process, search->file);

	return mapping &&
	       consider(search, process_open_mapping(process->pid, mapping->start, mapping->end),
			ROUTE_MAPPING);
}

/* Takes root. */
static bool try_root(struct search *search, int root, enum route route)
{
	AUTO_CLOSE int owned = root;

	return owned >= 0 && consider(search, open_regular_in(owned, search->file->path), route);
}

static bool try_recent_roots(struct search *search)
{
	struct pins *pins = search->disk->pins;
	int root;

	for (size_t i = 0; pins && (root = pins_open_recent_root(pins, i)) >= 0; i++)
		if (try_root(search, root, ROUTE_GUESS))
			return true;
	return false;
}

static bool has_own_root(struct disk_search *disk, const struct process *process)
{
	if (disk->pins) /* it may be gone, and noted */
		return true;
	if (disk->last_process.image != process->image) {
		disk->last_process.image = process->image;
		disk->last_process.own_root = process_has_own_root(process->pid);
	}
	return disk->last_process.own_root;
}

static bool try_this_machine(struct search *search, const struct process *process)
{
	struct disk_search *disk = search->disk;
	bool apart = process && has_own_root(disk, process);

	return (apart && try_root(search, disk_search_root_of(disk, process->pid), ROUTE_PATH)) ||
	       consider(search, open_regular(search->file->path), ROUTE_PATH) ||
	       (process && try_mappings(search, process)) || try_recent_roots(search);
}

struct error *disk_search_find(struct disk_search *disk, const struct process *process,
			       const struct file *file, struct found *out)
{
	struct search search = { .disk = disk,
				 .file = file,
				 .host = disk_search_host_of(disk, file),
				 .found = out,
				 .os_code = ENOENT };
	/* Beside --symfs, a file of this machine must prove itself. */
	bool provable = file->id.size || (search.host == HOST_SAME && file->inode.number);

	if (!pins_can_reach(disk->prober, process ? process->pid : 0, file))
		return error_new("its file system does not answer");
	if (disk->symfs >= 0 &&
	    consider(&search, open_regular_in(disk->symfs, file->path), ROUTE_SYMFS))
		return NULL;
	if (cpumode_is_guest(file->cpumode) && !file->id.size)
		return error_new("it is a guest's file");
	if ((disk->symfs < 0 || provable) &&
	    try_this_machine(&search, search.host >= HOST_ALIKE ? NULL : process))
		return NULL;
	if (search.objection)
		return error_new("%s", search.objection);
	if (disk->pins && search.os_code == ENOENT)
		return error_new("it was gone before it could be read");
	return open_error(search.os_code);
}
