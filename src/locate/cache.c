#include "locate/cache.h"

#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>

#include "base/copy.h"
#include "base/safe_open.h"
#include "base/staged_file.h"
#include "base/sudo.h"
#include "base/text.h"
#include "base/units.h"
#include "objfile/elf_file.h"
#include "objfile/elf_identity.h"

#define MAX_ENTRY_PATH 1024
#define MAX_ENTRY_DEPTH 64
#define SPARE_BYTES (64 * MIB)
#define TOUCH_INTERVAL_S 3600
#define STORE_ATTEMPTS 3

struct cache {
	atomic_uint users;
	atomic_int directory;
	atomic_uint owner;
	uid_t sudo_uid;
	char *path;
	bool in_home;
};

static char *path_in_home(void)
{
	AUTO_FREE char *sudo = sudo_home();
	const char *home = sudo ?: secure_getenv("HOME");
	char *path;

	return asprintf(&path, "%s/.debug", home && *home ? home : ".") < 0 ? NULL : path;
}

/* Another user's link could lead root anywhere, so it may only lead to what is theirs. */
static int open_top(struct cache *cache)
{
	AUTO_CLOSE int fd = open(cache->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct stat named;
	struct stat reached;

	if (fd < 0 || lstat(cache->path, &named) < 0 || fstat(fd, &reached) < 0)
		return -1;
	if (named.st_uid != reached.st_uid && named.st_uid != 0 && named.st_uid != geteuid()) {
		errno = ELOOP;
		return -1;
	}
	cache->owner = reached.st_uid;
	cache->directory = TAKE_FD(fd);
	return 0;
}

struct error *cache_new(const char *directory, struct cache **out)
{
	const char *named = directory ?: secure_getenv("PERF_BUILDID_DIR");
	bool in_home = !directory && !(named && *named);
	AUTO_FREE char *path = in_home ? path_in_home() : strdup(named);
	struct cache *cache = path ? malloc(sizeof(*cache)) : NULL;
	struct sudo_user user = { 0 };

	if (!cache)
		return error_no_memory();
	for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
		path[--length] = '\0';
	sudo_user(&user);
	*cache = (struct cache){ .users = 1,
				 .directory = -1,
				 .sudo_uid = user.uid,
				 .path = TAKE(path),
				 .in_home = in_home };
	open_top(cache);
	*out = cache;
	return NULL;
}

struct cache *cache_share(struct cache *cache)
{
	cache->users++;
	return cache;
}

void cache_free(struct cache *cache)
{
	if (!cache || --cache->users)
		return;
	if (cache->directory >= 0)
		close(cache->directory);
	free(cache->path);
	free(cache);
}

const char *cache_path(const struct cache *cache)
{
	return cache->path;
}

int cache_directory(const struct cache *cache)
{
	return cache->directory;
}

struct cache_link cache_link(const struct build_id *id, const char *suffix)
{
	struct build_id_text hex = build_id_text(id);
	struct cache_link link;

	snprintf(link.text, sizeof(link.text), CACHE_LINKS "/%.2s/%s%s", hex.text,
		 hex.text[2] ? hex.text + 2 : "_", suffix);
	return link;
}

void cache_entry_path(struct buffer *out, const char *path, const struct build_id *id)
{
	size_t start = out->size;

	for (int depth = 0; *(path += strspn(path, "/")) && depth < MAX_ENTRY_DEPTH; depth++) {
		size_t length = strcspn(path, "/");
		bool reserved =
			strspn(path, ".") >= length || (!depth && starts_with(path, CACHE_LINKS));

		if (out->size - start < MAX_ENTRY_PATH)
			buffer_printf(out, "%s%.*s/", reserved ? "_" : "",
				      (int)MIN(length, (size_t)NAME_MAX - reserved), path);
		path += length;
	}
	buffer_printf(out, "%s", build_id_text(id).text);
}

static bool is_trusted(const struct cache *cache, const struct stat *status)
{
	uid_t owner = status->st_uid;

	return owner == 0 || owner == cache->owner || owner == cache->sudo_uid ||
	       owner == geteuid();
}

static bool is_due_a_touch(const struct stat *status)
{
	return status->st_mtime + TOUCH_INTERVAL_S < time(NULL);
}

void cache_touch(int fd)
{
	struct stat status;

	if (fstat(fd, &status) == 0 && status.st_size && is_due_a_touch(&status))
		futimens(fd, NULL);
}

static int open_trusted(const struct cache *cache, const char *path)
{
	AUTO_CLOSE int fd = open_regular_in(cache->directory, path);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || !is_trusted(cache, &status))
		return -1;
	return TAKE_FD(fd);
}

int cache_open(const struct cache *cache, const struct build_id *id, const char *name)
{
	char suffix[40];

	if (cache->directory < 0 || !id->size)
		return -1;
	snprintf(suffix, sizeof(suffix), "/%s", name);

	int fd = open_trusted(cache, cache_link(id, suffix).text);
	if (fd < 0 && errno == ENOTDIR) /* perf before 4.8 linked to the file itself */
		fd = open_trusted(cache, cache_link(id, "").text);
	return fd;
}

int cache_open_unidentified(const struct cache *cache, const char *path, const struct build_id *key)
{
	AUTO_BUFFER struct buffer name = { 0 };

	cache_entry_path(&name, path, key);
	buffer_printf(&name, "/" CACHE_UNIDENTIFIED);
	return cache->directory < 0 ? -1 : open_trusted(cache, buffer_string(&name));
}

bool cache_has(const struct cache *cache, const struct build_id *id, uint64_t size)
{
	struct stat status;

	/* perf makes hard links, which change with the original. */
	if (cache->directory < 0 || !id->size ||
	    fstatat(cache->directory, cache_link(id, "/" CACHE_ELF).text, &status,
		    AT_SYMLINK_NOFOLLOW) < 0 ||
	    !S_ISREG(status.st_mode) || status.st_nlink != 1 || (uint64_t)status.st_size < size ||
	    !is_trusted(cache, &status))
		return false;
	if ((uint64_t)status.st_size == size && !is_due_a_touch(&status))
		return true;

	AUTO_CLOSE int fd = cache_open(cache, id, CACHE_ELF);
	if (!elf_has_id(fd, id))
		return false;
	cache_touch(fd);
	return true;
}

bool cache_has_twin(const struct cache *cache, const struct build_id *id, int fd, uint64_t size)
{
	if (!cache_has(cache, id, size))
		return false;

	AUTO(elf_file_free) struct elf_file *ours = elf_file_from_fd(reopen(fd));
	Elf_Scn *section = ours ? elf_file_section(ours, ".strtab", NULL) : NULL;
	if (!section)
		return true;

	AUTO(elf_file_free)
	struct elf_file *cached = elf_file_from_copy(cache_open(cache, id, CACHE_ELF));
	if (!cached)
		return false;
	if (elf_file_debug_section(cached, "info") && !elf_file_debug_section(ours, "info"))
		return true;

	struct span names = elf_section_bytes(section);
	struct span cached_names = elf_section_bytes(elf_file_section(cached, ".strtab", NULL));
	return names.size == cached_names.size &&
	       (!names.size || memcmp(names.data, cached_names.data, names.size) == 0);
}

static int enter_directory(int parent, const char *name, int flags)
{
	bool made = mkdirat(parent, name, 0700) == 0;
	int cause = errno;
	int fd = openat(parent, name, O_DIRECTORY | O_CLOEXEC | (made ? O_NOFOLLOW : flags));

	if (fd >= 0 && made)
		sudo_give(fd);
	if (fd < 0 && !made && errno == ENOENT)
		errno = cause;
	return fd;
}

/* Makes each directory of a path, which it cuts up. */
static int make_directories(int parent, char *path, int flags)
{
	AUTO_CLOSE int at = openat(parent, *path == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
	char *rest;

	for (char *name = strtok_r(path, "/", &rest); name && at >= 0;
	     name = strtok_r(NULL, "/", &rest)) {
		AUTO_CLOSE int above = at;

		at = enter_directory(above, name, O_PATH | flags);
	}
	return TAKE_FD(at);
}

static struct error *make_top(struct cache *cache)
{
	if (cache->directory >= 0 || open_top(cache) == 0)
		return NULL;
	if (errno == ELOOP)
		return error_new("it is a link that another user made");

	AUTO_FREE char *path = strdup(cache->path);
	if (!path)
		return error_no_memory();

	/* A service's home is often /nonexistent, and is meant not to exist. */
	AUTO_CLOSE int made = cache->in_home ? enter_directory(AT_FDCWD, path, O_PATH)
					     : make_directories(AT_FDCWD, path, 0);
	return made < 0 || open_top(cache) < 0 ? error_os(errno, "cannot create it") : NULL;
}

/* The recording may be on the same disk, and matters more. */
static bool has_room(int directory, uint64_t size)
{
	struct statvfs system;

	if (fstatvfs(directory, &system) < 0 || !system.f_blocks)
		return true;
	return (uint64_t)system.f_bavail * system.f_frsize >=
	       size + MIN(SPARE_BYTES, (uint64_t)system.f_blocks * system.f_frsize / 8);
}

static bool is_unidentified(const struct cache_item *item)
{
	return strcmp(item->name, CACHE_UNIDENTIFIED) == 0;
}

static struct error *write_file(int directory, const struct cache_item *item)
{
	AUTO_STAGED_FILE struct staged_file copy = STAGED_FILE_INIT;
	bool has_id = !is_unidentified(item) && !starts_with(item->name, CACHE_KALLSYMS);
	struct stat before;
	struct stat after;

	if (fstat(item->fd, &before) < 0 || staged_file_create(&copy, directory, 0600) < 0)
		return error_os(errno, "cannot create a file");
	if (!has_room(directory, (uint64_t)before.st_size))
		return error_os(ENOSPC, "cannot copy");
	sudo_give(copy.fd);
	TRY(copy_range(item->fd, 0, (uint64_t)before.st_size, copy.fd));
	if (fstat(item->fd, &after) < 0 || after.st_size != before.st_size ||
	    (has_id && !elf_has_id(copy.fd, &item->id)))
		return error_new("the file changed while it was copied");
	return staged_file_publish(&copy, item->name) < 0 ? error_os(errno, "cannot name a file")
							  : NULL;
}

static struct error *write_link(struct cache *cache, const struct build_id *id, const char *target)
{
	struct cache_link link = cache_link(id, "");
	char *name = strrchr(link.text, '/');

	*name++ = '\0';

	AUTO_CLOSE int directory = make_directories(cache->directory, link.text, O_NOFOLLOW);
	if (directory < 0 || staged_link(directory, name, target) < 0)
		return error_os(errno, "cannot link an entry");
	return NULL;
}

/* An id has one entry, under the path where it was first seen. */
static struct error *store(struct cache *cache, const struct cache_item *item)
{
	AUTO_CLOSE int entry = resolve_in(cache->directory, cache_link(&item->id, "").text);
	AUTO_BUFFER struct buffer target = { 0 };
	struct stat status;

	if (entry >= 0 && fstat(entry, &status) == 0 && S_ISDIR(status.st_mode) &&
	    is_trusted(cache, &status))
		return write_file(entry, item);

	buffer_printf(&target, "../../");
	cache_entry_path(&target, item->path, &item->id);

	AUTO_FREE char *path = strdup(buffer_string(&target));
	if (!path || target.failed)
		return error_no_memory();
	fd_close(&entry);
	entry = make_directories(cache->directory, path + strlen("../../"), O_NOFOLLOW);
	if (entry < 0)
		return error_os(errno, "cannot create an entry");
	TRY(write_file(entry, item));
	return is_unidentified(item) ? NULL : write_link(cache, &item->id, buffer_string(&target));
}

struct error *cache_store(struct cache *cache, const struct cache_item *item)
{
	struct error *err = make_top(cache);

	/* A prune may remove a directory while it is still empty. */
	for (int attempt = 1; !err; attempt++) {
		err = store(cache, item);
		if (!err || err->os_code != ENOENT || attempt == STORE_ATTEMPTS)
			break;
		error_free(TAKE(err));
	}
	return err ? error_wrap(err, "cannot add %s to the cache %s", item->path, cache->path)
		   : NULL;
}
