#include <fcntl.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/safe_open.h"
#include "base/units.h"
#include "locate/file_match.h"
#include "locate/locator_state.h"

struct error *locator_new(const struct locator_options *options, struct locator **out)
{
	AUTO(locator_free) struct locator *locator = malloc(sizeof(*locator));
	if (!locator)
		return error_no_memory();

	*locator = (struct locator){
		.store = { .read_only = options->read_only_cache, .log = options->log },
		.kernel = { .store = &locator->store, .copy.fd = -1 },
		.disk.symfs = -1,
		.debuginfod = { .log = options->log, .off = options->live },
	};
	uname(&locator->disk.host);
	if (options->symfs && *options->symfs) {
		locator->disk.symfs = open(options->symfs, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (locator->disk.symfs < 0)
			return error_os(errno, "cannot open the --symfs directory %s",
					options->symfs);
	}
	TRY(cache_new(options->cache_dir, &locator->store.cache));
	TRY(pins_new(locator->store.cache, &locator->disk.prober));
	locator->pins = locator->disk.pins = options->live ? locator->disk.prober : NULL;
	*out = TAKE(locator);
	return NULL;
}

void locator_free(struct locator *locator)
{
	if (!locator)
		return;
	debuginfod_release(&locator->debuginfod);
	fd_close(&locator->disk.symfs);
	running_kernel_release(&locator->kernel);
	pins_free(locator->disk.prober);
	file_store_release(&locator->store);
	free(locator);
}

struct pins *locator_pins(struct locator *locator)
{
	return locator->pins;
}

struct running_kernel *locator_kernel(struct locator *locator)
{
	return &locator->kernel;
}

struct cache *locator_cache(struct locator *locator)
{
	return file_store_writable(&locator->store);
}

/* `perf record --kcore` and `--threads` make a directory. */
static int open_named(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	int inner = fd < 0 ? -1 : openat(fd, "data", O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

	return inner < 0 ? TAKE_FD(fd) : inner;
}

struct error *locator_open_recording(struct locator *locator, const char *path, int *fd)
{
	bool piped = path_is_standard(path);
	AUTO_CLOSE int input = piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open_named(path);
	struct stat status;

	path = input_name(path);
	if (input < 0 || fstat(input, &status) < 0)
		return error_os(errno, "cannot open %s", path);
	locator->disk.recorded_until_ns = S_ISREG(status.st_mode) ? timespec_ns(status.st_mtim) : 0;
	archive_free(TAKE(locator->store.archive));
	if (!archive_detect(input)) {
		*fd = TAKE_FD(input);
		return NULL;
	}

	struct error *err = archive_read(input, &locator->store.archive, fd);
	return err ? error_wrap(err, "%s", path) : NULL;
}

static void pinned_release(struct pinned *pinned)
{
	fd_close(&pinned->fd);
}

#define AUTO_PINNED __attribute__((cleanup(pinned_release)))

/* Its id is the file's, where that has one. */
static struct pinned open_pinned(struct locator *locator, const struct file *file)
{
	struct pinned pinned = locator->pins ? pins_open(locator->pins, &file->inode)
					     : (struct pinned){ .fd = -1 };

	if (!file->id.size || build_id_equal(&file->id, &pinned.id))
		return pinned;
	pinned_release(&pinned);
	return (struct pinned){ .fd = -1, .id = file->id };
}

static uint64_t size_of(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 ? (uint64_t)status.st_size : 0;
}

/* Whether the cache's copy, which costs less to read, can stand for a file that is held. */
static bool is_same_as_cached(struct locator *locator, const struct file *file,
			      const struct pinned *held, int cached)
{
	uint64_t size = size_of(held->fd);

	if (size != size_of(cached) || locator->store.read_only)
		return false;
	if (held->is_cached || !held->id.size)
		return true;
	if (!cache_has_twin(locator->store.cache, &held->id, held->fd, size))
		return false;
	pins_settle(locator->pins, &file->inode);
	return true;
}

/* With an id, a file is judged by it alone. */
static struct error *search_for_id(struct locator *locator, const struct process *process,
				   const struct file *file, const struct build_id *id,
				   struct found *out)
{
	struct file wanted = *file;

	wanted.id = *id;
	return disk_search_find(&locator->disk, process, &wanted, out);
}

static struct error *open_user_file(struct locator *locator, const struct process *process,
				    const struct file *file, struct found *out)
{
	AUTO_PINNED struct pinned pinned = open_pinned(locator, file);
	const struct build_id *id = &pinned.id;
	AUTO_CLOSE int stored = pinned.is_copy ? -1
				: id->size     ? file_store_open(&locator->store, id, CACHE_ELF)
					   : file_store_open_unidentified(&locator->store, file);

	if (stored >= 0 && (pinned.fd < 0 || is_same_as_cached(locator, file, &pinned, stored)))
		*out = (struct found){ .fd = TAKE_FD(stored), .is_copy = true };
	else
		*out = (struct found){ .fd = TAKE_FD(pinned.fd), .is_copy = pinned.is_copy };
	if (out->fd >= 0)
		return NULL;

	AUTO(error_free) struct error *err = search_for_id(locator, process, file, id, out);
	if (err)
		*out = (struct found){ .fd = debuginfod_fetch(&locator->debuginfod, id,
							      DEBUGINFOD_EXECUTABLE, file->path) };
	return out->fd < 0 ? TAKE(err) : NULL;
}

struct error *locator_find(struct locator *locator, const struct process *process,
			   const struct file *file, struct found *out)
{
	if (file->kind == FILE_ANONYMOUS)
		return error_new("not a file");
	out->fd = archive_open_unidentified(locator->store.archive, file);
	if (out->fd >= 0)
		return NULL;
	if (file->kind == FILE_REGULAR)
		return open_user_file(locator, process, file, out);
	return locator_open_kernel_file(locator, file, &out->fd);
}

struct error *locator_open(struct locator *locator, const struct process *process,
			   const struct file *file, int *fd)
{
	struct found found = { .fd = -1 };

	TRY(locator_find(locator, process, file, &found));
	*fd = found.fd;
	return NULL;
}

/* Gives whether the cache has the file now. */
static bool store(struct locator *locator, const struct cache_item *item)
{
	return file_store_note(&locator->store, cache_store(locator->store.cache, item));
}

static bool keep(struct locator *locator, const struct file *file, const struct build_id *id,
		 const struct found *found)
{
	if (id->size)
		return (locator->pins
				? cache_has_twin(locator->store.cache, id, found->fd, found->size)
				: cache_has(locator->store.cache, id, found->size)) ||
		       store(locator,
			     &(struct cache_item){ file->path, *id, CACHE_ELF, found->fd });

	AUTO_CLOSE int cached = file_store_open_unidentified(&locator->store, file);
	cache_touch(cached);
	if (cached >= 0)
		return true;
	return locator->pins && file->inode.generation >> GENERATION_BITS &&
	       store(locator, &(struct cache_item){ file->path, file_inode_key(file),
						    CACHE_UNIDENTIFIED, found->fd });
}

static struct error *identify_user_file(struct locator *locator, const struct process *process,
					const struct file *file, struct build_id *id)
{
	struct pinned pinned = open_pinned(locator, file);
	AUTO_FOUND struct found found = { .fd = pinned.fd };

	*id = pinned.id;
	if (id->size && (locator->store.read_only || pinned.is_cached))
		return NULL;
	if (found.fd >= 0) {
		found.size = size_of(found.fd);
	} else {
		AUTO(error_free)
		struct error *err = search_for_id(locator, process, file, id, &found);

		if (err)
			return id->size ? NULL : TAKE(err);
		if (!id->size)
			*id = found.elf.id;
	}
	if (!locator->store.read_only && keep(locator, file, id, &found) && locator->pins)
		pins_settle(locator->pins, &file->inode);
	return id->size ? NULL : error_new("it was linked without a build id");
}

struct error *locator_identify(struct locator *locator, const struct process *process,
			       const struct file *file, struct build_id *id)
{
	*id = file->id;
	if (file->kind == FILE_ANONYMOUS)
		return error_new("not a file");
	if (file->kind == FILE_REGULAR)
		return identify_user_file(locator, process, file, id);
	return locator_identify_kernel_file(locator, file, id);
}

int locator_open_local_debug_file(struct locator *locator, const struct file *file,
				  const struct build_id *id, const char *debug_link)
{
	int fd = file_store_open(&locator->store, id, CACHE_DEBUG);

	return fd < 0 ? disk_search_debug_file(&locator->disk, file, id, debug_link) : fd;
}

int locator_open_debug_file(struct locator *locator, const struct file *file,
			    const struct build_id *id, const char *debug_link)
{
	int fd = locator_open_local_debug_file(locator, file, id, debug_link);

	return fd < 0 ? debuginfod_fetch(&locator->debuginfod, id, DEBUGINFOD_DEBUGINFO, file->path)
		      : fd;
}

struct error *locator_open_in_root(struct locator *locator, uint32_t pid, const char *path, int *fd)
{
	if (locator->store.archive) { /* its pids are not this machine's */
		*fd = archive_open_path(locator->store.archive, path);
		return *fd < 0 ? error_new("the archive has no %s", path) : NULL;
	}

	AUTO_CLOSE int root = disk_search_root_of(&locator->disk, pid);
	if (root < 0) /* gone, and not known to have had a root of its own */
		root = open("/", O_PATH | O_CLOEXEC);
	*fd = open_regular_nofollow_in(root, path);
	if (*fd >= 0)
		return NULL;
	return errno == ENODEV ? error_new("%s is not a regular file", path)
			       : error_os(errno, "cannot open %s", path);
}
