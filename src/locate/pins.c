/*
 * A file on a mount that we keep busy anyway is held open. Holding any other would make the traced
 * program's umount fail, so it is copied at once if it may vanish, and else found again by name.
 * A file that has a server is never held, since even closing it may wait for that server.
 */
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <time.h>

#include "base/copy.h"
#include "base/safe_open.h"
#include "base/units.h"
#include "locate/file_match.h"
#include "locate/pins_state.h"

#define MAX_PINS 16384
#define MAX_DESCRIPTORS 256
#define MAX_JITS 4096
#define MAX_ROOTS_TRIED 8
#define SMALL_FILE_SIZE (4 * MIB)
#define MAX_COPY_SIZE (128 * MIB)
#define MAX_COPIED_BYTES (192 * MIB)
#define SLOWEST_BYTES_PER_S (16 * MIB)
#define FRESH_NS (600 * NS_PER_S)
/* The stamp of a file that was rewritten before we came to it. Others are even. */
#define STAMP_MISSED UINT64_C(1)

struct pin {
	struct build_id id;
	int fd;
	uint64_t copied_bytes; /* 0 where fd is the file itself */
	uint64_t modified_ns;
	uint64_t unchanged_until_ns; /* CLOCK_MONOTONIC */
	bool is_cached;
};

/* 0 where the kernel does not say. */
static uint64_t mount_of(int directory, const char *path)
{
	struct statx status;

	if (statx(directory, path, AT_EMPTY_PATH, STATX_MNT_ID, &status) < 0 ||
	    !(status.stx_mask & STATX_MNT_ID))
		return 0;
	return status.stx_mnt_id;
}

struct error *pins_new(struct cache *cache, struct pins **out)
{
	struct pins *pins = malloc(sizeof(*pins));
	struct rlimit limit = { 0 };

	if (!pins)
		return error_no_memory();
	getrlimit(RLIMIT_NOFILE, &limit);
	*pins = (struct pins){
		.users = 1,
		.cache = cache_share(cache),
		.start_ns = clock_now_ns(CLOCK_REALTIME_COARSE), /* the clock of file times */
		.busy_mounts = { mount_of(AT_FDCWD, "/"), mount_of(AT_FDCWD, ".") },
		.max_descriptors = MIN(limit.rlim_cur / 4, MAX_DESCRIPTORS),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.roots_lock = PTHREAD_MUTEX_INITIALIZER,
	};
	STAILQ_INIT(&pins->requests);
	*out = pins;
	return NULL;
}

static void let_go(struct pins *pins, struct pin *pin)
{
	pins->descriptors -= pin->fd >= 0;
	pins->copied_bytes -= TAKE_LEAVING(pin->copied_bytes, 0);
	fd_close(&pin->fd);
}

void pins_unshare(struct pins *pins)
{
	if (--pins->users)
		return;
	TABLE_FOR_EACH(struct pin, pin, &pins->table)
		let_go(pins, pin);
	table_release(&pins->table);
	table_release(&pins->jits);
	table_release(&pins->recent_jits);
	table_release(&pins->devices);
	cache_free(pins->cache);
	roots_release(&pins->roots);
	free(pins);
}

/* Tells apart the contents that one inode has had. */
static uint64_t stamp_of(const struct stat *status)
{
	uint64_t mixed = (timespec_ns(status->st_ctim) + (uint64_t)status->st_size) *
			 UINT64_C(0x9e3779b97f4a7c15);

	return (mixed >> GENERATION_BITS | 2) & ~STAMP_MISSED;
}

bool pins_unchanged(const struct pins *pins, const struct stat *status,
		    const struct inode_id *inode)
{
	uint64_t stamp = inode->generation >> GENERATION_BITS;

	return stamp == stamp_of(status) ||
	       (stamp != STAMP_MISSED && file_written_ns(status) < pins->start_ns);
}

int pins_open_root(struct pins *pins, uint32_t pid)
{
	LOCK_SCOPE(&pins->roots_lock);
	return roots_open(&pins->roots, pid);
}

int pins_open_recent_root(struct pins *pins, size_t index)
{
	LOCK_SCOPE(&pins->roots_lock);
	return index < MAX_ROOTS_TRIED ? roots_open_recent(&pins->roots, index) : -1;
}

void pins_sweep(struct pins *pins)
{
	LOCK_SCOPE(&pins->roots_lock);
	roots_sweep(&pins->roots);
}

bool pins_process_facts(struct pins *pins, uint32_t pid, struct process_facts *out)
{
	LOCK_SCOPE(&pins->lock);
	const struct process_facts *facts = table_find(&pins->jits, &pid, sizeof(pid));

	if (facts)
		*out = *facts;
	return facts;
}

static void note_jit(struct pins *pins, uint32_t pid)
{
	struct process_facts facts;

	if (!process_facts_read(pid, &facts))
		return;

	LOCK_SCOPE(&pins->lock);
	if (table_count(&pins->jits) >= MAX_JITS)
		table_remove(&pins->jits, table_first(&pins->jits));

	struct process_facts *kept =
		table_intern(&pins->jits, &pid, sizeof(pid), sizeof(facts), NULL);
	if (kept)
		*kept = facts;
}

/* A JIT's map file is read later, from its own /tmp and by its own pid. */
static void note_root(struct pins *pins, uint32_t pid, bool jit)
{
	if (jit)
		note_jit(pins, pid);

	LOCK_SCOPE(&pins->roots_lock);
	roots_sweep(&pins->roots);
	roots_note(&pins->roots, pid, jit);
}

bool pins_skip_root(struct pins *pins, uint32_t pid)
{
	LOCK_SCOPE(&pins->lock);
	if (!pins->notes_roots)
		pins->skipped_roots[pins->skipped_count++ % COUNT_OF(pins->skipped_roots)] = pid;
	return !pins->notes_roots;
}

static void begin_noting_roots(struct pins *pins)
{
	pthread_mutex_lock(&pins->lock);
	size_t end = TAKE_LEAVING(pins->skipped_count, 0);
	pins->notes_roots = true;
	pthread_mutex_unlock(&pins->lock);

	for (size_t i = end - MIN(end, COUNT_OF(pins->skipped_roots)); i < end; i++)
		note_root(pins, pins->skipped_roots[i % COUNT_OF(pins->skipped_roots)], false);
}

/* Takes fd, and gives it back if it is the mapped inode. */
static int if_mapped(int fd, const struct mmap_fields *mmap, struct stat *status)
{
	if (fd >= 0 && (fstat(fd, status) < 0 || !file_has_inode(fd, status, &mmap->inode)))
		fd_close(&fd);
	return fd;
}

/* Takes root. Under any root, the same inode is the same file. */
static int open_under(int root, const struct mmap_fields *mmap, struct stat *status)
{
	AUTO_CLOSE int owned = root;

	return owned < 0 ? -1 : if_mapped(open_regular_in(owned, mmap->path), mmap, status);
}

static int open_by_name(struct pins *pins, const struct mmap_fields *mmap, struct stat *status)
{
	int fd = if_mapped(open_regular(mmap->path), mmap, status);

	if (fd >= 0)
		return fd;
	begin_noting_roots(pins);
	return open_under(pins_open_root(pins, mmap->pid), mmap, status);
}

static int open_under_recent_roots(struct pins *pins, const struct mmap_fields *mmap,
				   struct stat *status)
{
	int fd = -1;
	int root;

	for (size_t i = 0; fd < 0 && (root = pins_open_recent_root(pins, i)) >= 0; i++)
		fd = open_under(root, mmap, status);
	return fd;
}

static bool was_written_after(const struct stat *status, uint64_t time_ns)
{
	return time_ns && file_written_ns(status) > clock_now_ns(CLOCK_REALTIME) - monotonic_ns() +
							    time_ns + NS_PER_MS;
}

/* map_files comes last, since it takes a lock for which the process may then have to wait. */
static int open_mapped(struct pins *pins, const struct mmap_fields *mmap, uint64_t time_ns,
		       struct stat *status, bool *missed)
{
	AUTO_CLOSE int fd = open_by_name(pins, mmap, status);

	*missed = fd >= 0 && was_written_after(status, time_ns);
	if (fd >= 0 && !*missed)
		return TAKE_FD(fd);
	fd_close(&fd);
	fd = if_mapped(process_open_mapping(mmap->pid, mmap->start, mmap->start + mmap->size), mmap,
		       status);
	if (fd >= 0 || *missed)
		return TAKE_FD(fd);
	fd = open_under_recent_roots(pins, mmap, status);
	*missed = fd >= 0 && was_written_after(status, time_ns);
	return *missed ? -1 : TAKE_FD(fd);
}

/* What ran before the recording began has shown that it stays, and there may be much of it. */
static bool may_vanish(const struct pins *pins, int fd, const struct stat *status, bool held,
		       bool just_mapped)
{
	bool fresh = timespec_ns(status->st_ctim) + FRESH_NS > pins->start_ns;
	struct statfs system;

	if (just_mapped && (uint64_t)status->st_size <= SMALL_FILE_SIZE)
		return fresh || !held; /* holding is no help against a rewrite */
	if (held || (uint64_t)status->st_size > MAX_COPY_SIZE)
		return false;
	return fresh || !status->st_nlink ||
	       (fstatfs(fd, &system) == 0 && system.f_type == TMPFS_MAGIC);
}

static bool has_room(struct pins *pins, uint64_t size)
{
	LOCK_SCOPE(&pins->lock);
	return size <= MAX_COPY_SIZE && pins->copied_bytes + size <= MAX_COPIED_BYTES;
}

/* Takes fd. */
static struct pin catch_file(struct pins *pins, int fd, const struct stat *status,
			     const struct build_id *id, const struct pin_attempt *attempt)
{
	AUTO_CLOSE int file = fd;
	struct pin pin = { .id = *id, .fd = -1, .modified_ns = timespec_ns(status->st_mtim) };
	uint64_t mount = mount_of(file, "");
	uint64_t size = (uint64_t)status->st_size;
	bool held = !attempt->remote && mount &&
		    (mount == pins->busy_mounts[0] || mount == pins->busy_mounts[1]);
	/* A hang on its server is just when its names are wanted. */
	bool wanted = may_vanish(pins, file, status, held, attempt->time_ns) ||
		      (attempt->remote && has_room(pins, size));

	*attempt->patience_ns += MIN(size, MAX_COPY_SIZE) * NS_PER_S / SLOWEST_BYTES_PER_S;
	/* A rebuild may bring another twin, which takes the cache's place before this one is read.
	 */
	bool being_built =
		timespec_ns(status->st_ctim) >= pins->start_ns && size <= SMALL_FILE_SIZE;
	if (wanted && (being_built || !cache_has_twin(pins->cache, id, file, size)))
		error_free(memory_file_copy(file, 0, size, &pin.fd));
	if (pin.fd >= 0)
		pin.copied_bytes = size;
	else if (held)
		pin.fd = TAKE_FD(file);
	return pin;
}

static bool is_over_budget(const struct pins *pins)
{
	return pins->descriptors > pins->max_descriptors || pins->copied_bytes > MAX_COPIED_BYTES;
}

static void keep(struct pins *pins, const struct inode_id *key, struct pin caught)
{
	LOCK_SCOPE(&pins->lock);
	bool added;
	struct pin *pin = table_intern(&pins->table, key, sizeof(*key), sizeof(*pin), &added);

	if (!pin || !added) {
		fd_close(&caught.fd);
		return;
	}
	*pin = caught;
	pins->descriptors += pin->fd >= 0;
	pins->copied_bytes += pin->copied_bytes;
	TABLE_FOR_EACH(struct pin, old, &pins->table) {
		bool too_many = table_count(&pins->table) > MAX_PINS;

		if (!too_many && !is_over_budget(pins))
			break;
		let_go(pins, old);
		if (too_many)
			table_remove(&pins->table, old);
	}
}

static bool is_known(struct pins *pins, const struct inode_id *key)
{
	LOCK_SCOPE(&pins->lock);
	return table_find(&pins->table, key, sizeof(*key));
}

uint64_t pins_new_files(const struct pins *pins)
{
	return pins->new_files;
}

bool pins_hold(struct pins *pins, const struct inode_id *inode, uint64_t time_ns)
{
	LOCK_SCOPE(&pins->lock);
	struct pin *pin = table_find(&pins->table, inode, sizeof(*inode));
	struct stat status;

	if (!pin || pin->fd < 0 || pin->copied_bytes)
		return !inode->number;
	if (time_ns && time_ns < pin->unchanged_until_ns)
		return true;

	uint64_t now_ns = monotonic_ns();
	if (fstat(pin->fd, &status) < 0 || timespec_ns(status.st_ctim) >= pins->start_ns)
		return false;
	pin->unchanged_until_ns = now_ns;
	return true;
}

uint64_t pins_catch(struct pins *pins, const struct pin_attempt *attempt)
{
	const struct mmap_fields *mmap = &attempt->mmap;
	enum file_kind kind = file_kind_of(mmap);
	struct inode_id key = mmap->inode;
	struct stat status;

	if (kind == FILE_VDSO || kind == FILE_ANONYMOUS) /* each exec maps a vdso */
		note_root(pins, mmap->pid, strcmp(mmap->path, "//anon") == 0);
	if (kind != FILE_REGULAR || pins_hold(pins, &key, attempt->time_ns))
		return key.generation;

	bool missed;
	AUTO_CLOSE int fd = open_mapped(pins, mmap, attempt->time_ns, &status, &missed);
	if (fd < 0) {
		pins->new_files++;
		return key.generation | (missed ? STAMP_MISSED << GENERATION_BITS : 0);
	}

	/* Most files keep the kernel's generation. One with no id has only this to be known by. */
	struct elf_identity elf;
	if (!elf_identity_read(fd, &elf))
		return key.generation;
	if (!elf.id.size || timespec_ns(status.st_ctim) >= pins->start_ns)
		key.generation |= stamp_of(&status) << GENERATION_BITS;
	if (is_known(pins, &key))
		return key.generation;
	pins->new_files++;
	keep(pins, &key, catch_file(pins, TAKE_FD(fd), &status, &elf.id, attempt));
	return key.generation;
}

struct pinned pins_open(struct pins *pins, const struct inode_id *inode)
{
	LOCK_SCOPE(&pins->lock);
	const struct pin *pin = table_find(&pins->table, inode, sizeof(*inode));
	struct stat status;

	if (!pin)
		return (struct pinned){ .fd = -1 };

	bool intact =
		pin->fd >= 0 && fstat(pin->fd, &status) == 0 &&
		(pin->copied_bytes || pins_unchanged(pins, &status, inode) || !status.st_nlink ||
		 (timespec_ns(status.st_mtim) == pin->modified_ns &&
		  elf_has_id(pin->fd, &pin->id)));
	return (struct pinned){ intact ? reopen(pin->fd) : -1, pin->id, pin->copied_bytes,
				pin->is_cached };
}

void pins_settle(struct pins *pins, const struct inode_id *inode)
{
	LOCK_SCOPE(&pins->lock);
	struct pin *pin = table_find(&pins->table, inode, sizeof(*inode));

	if (!pin)
		return;
	pin->is_cached = true;
	if (pin->copied_bytes)
		let_go(pins, pin);
}
