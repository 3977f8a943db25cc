#include "locate/cache_upkeep.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/safe_open.h"
#include "base/staged_file.h"
#include "base/text.h"
#include "base/units.h"
#include "locate/file_match.h"
#include "objfile/elf_file.h"
#include "objfile/elf_identity.h"

#define MAX_DEPTH 128

static bool is_entry_file(const char *name)
{
	static const char *const prefixes[] = { CACHE_KALLSYMS ".", STAGED_FILE_PREFIX };
	static const char *const names[] = { CACHE_ELF,	     CACHE_DEBUG,	 CACHE_VDSO,
					     CACHE_KALLSYMS, CACHE_UNIDENTIFIED, "probes" };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (starts_with(name, prefixes[i]))
			return true;
	return false;
}

static DIR *open_directory(int parent, const char *name)
{
	AUTO_CLOSE int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);

	if (directory)
		fd = -1;
	return directory;
}

/* Without `.build-id`, the directory is no cache. */
static struct error *add_entry(const struct cache *cache, struct cache_listing *listing,
			       const char *path, struct cache_entry entry)
{
	AUTO(error_free)
	struct error *not_an_id = build_id_parse(strrchr(path, '/') + 1, &entry.id);
	struct stat status;

	if (not_an_id ||
	    (!entry.unidentified && fstatat(cache_directory(cache), CACHE_LINKS, &status, 0) < 0))
		return NULL;
	entry.directory = strdup(path);
	if (!entry.directory || !ARRAY_PUSH(listing->entries, entry)) {
		free(entry.directory);
		return error_no_memory();
	}
	listing->size += entry.size;
	return NULL;
}

static struct error *list_below(const struct cache *cache, DIR *directory, const char *path,
				int depth, struct cache_listing *listing)
{
	struct cache_entry entry = { 0 };
	bool has_files = false;
	struct stat status;

	for (const struct dirent *child; (child = readdir(directory));) {
		const char *name = child->d_name;

		if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ||
		    (!depth && strcmp(name, CACHE_LINKS) == 0) ||
		    fstatat(dirfd(directory), name, &status, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		if (S_ISREG(status.st_mode) && is_entry_file(name)) {
			has_files = true;
			entry.unidentified = strcmp(name, CACHE_UNIDENTIFIED) == 0;
			entry.size += (uint64_t)status.st_size;
			entry.used_ns = MAX(entry.used_ns, (int64_t)timespec_ns(status.st_mtim));
		}
		if (!S_ISDIR(status.st_mode) || depth == MAX_DEPTH)
			continue;

		AUTO(closedir) DIR *below = open_directory(dirfd(directory), name);
		AUTO_BUFFER struct buffer longer = { 0 };

		buffer_printf(&longer, "%s/%s", path, name);
		if (below)
			TRY(list_below(cache, below, buffer_string(&longer), depth + 1, listing));
		TRY(buffer_check(&longer));
	}
	return has_files && *path ? add_entry(cache, listing, path, entry) : NULL;
}

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct cache_entry *)a)->directory,
		      ((const struct cache_entry *)b)->directory);
}

struct error *cache_list(const struct cache *cache, struct cache_listing *out)
{
	if (cache_directory(cache) < 0 && access(cache_path(cache), F_OK) < 0 && errno == ENOENT)
		return NULL;

	AUTO(closedir) DIR *top = open_directory(cache_directory(cache), ".");
	if (!top)
		return errno == EBADF
			       ? error_new("the cache %s is not a directory that we can use",
					   cache_path(cache))
			       : error_os(errno, "cannot read the cache %s", cache_path(cache));
	TRY(list_below(cache, top, "", 0, out));
	ARRAY_SORT(out->entries, by_path);
	return NULL;
}

void cache_listing_release(struct cache_listing *listing)
{
	ARRAY_FOR_EACH(entry, listing->entries)
		free(entry->directory);
	free(listing->entries.items);
}

static bool is_debug_file(int fd)
{
	AUTO(elf_file_free) struct elf_file *elf = elf_file_from_fd(reopen(fd));

	return elf && !elf_file_section(elf, ".text", NULL) &&
	       (elf_file_debug_section(elf, "info") || elf_file_section(elf, ".symtab", NULL));
}

struct error *cache_add(struct cache *cache, const char *path, struct build_id *id)
{
	AUTO_CLOSE int fd = open_regular(path);
	AUTO_FREE char *absolute = fd < 0 ? NULL : realpath(path, NULL);
	struct elf_identity elf;
	struct stat status;

	if (!absolute || fstat(fd, &status) < 0)
		return error_wrap(open_error(errno), "%s", path);
	if (!elf_identity_read(fd, &elf))
		return error_new("%s is not an ELF file", path);
	if (!elf.id.size)
		return error_new("%s has no build id; link it with -Wl,--build-id", path);
	*id = elf.id;

	bool debug = is_debug_file(fd);
	AUTO_CLOSE int cached = cache_open(cache, id, CACHE_ELF);
	if (!debug && elf_has_id(cached, id) &&
	    cache_has_twin(cache, id, fd, (uint64_t)status.st_size))
		return NULL;
	return cache_store(
		cache, &(struct cache_item){ absolute, *id, debug ? CACHE_DEBUG : CACHE_ELF, fd });
}

/* Removes the last component of a path in the cache, and cuts it off the path. */
static int remove_last(const struct cache *cache, char *path, int flags)
{
	char *slash = strrchr(path, '/');

	if (!slash)
		return -1;
	*slash = '\0';

	AUTO_CLOSE int parent = resolve_in(cache_directory(cache), path);
	return unlinkat(parent, slash + 1, flags);
}

static struct error *remove_entry(const struct cache *cache, struct cache_entry *entry)
{
	AUTO_CLOSE int found = resolve_in(cache_directory(cache), entry->directory);
	AUTO(closedir) DIR *directory = found < 0 ? NULL : open_directory(found, ".");
	struct cache_link link = cache_link(&entry->id, "");

	for (const struct dirent *child; directory && (child = readdir(directory));)
		if (is_entry_file(child->d_name) && unlinkat(found, child->d_name, 0) < 0 &&
		    errno != ENOENT && errno != EISDIR)
			return error_os(errno, "cannot remove %s%s/%s", cache_path(cache),
					entry->directory, child->d_name);
	while (remove_last(cache, entry->directory, AT_REMOVEDIR) == 0)
		continue;

	/* It may lead to another entry with this id. */
	AUTO_CLOSE int linked = resolve_in(cache_directory(cache), link.text);
	if (linked < 0 && remove_last(cache, link.text, 0) == 0)
		remove_last(cache, link.text, AT_REMOVEDIR);
	return NULL;
}

static int by_last_use(const void *a, const void *b)
{
	return COMPARE(((const struct cache_entry *)a)->used_ns,
		       ((const struct cache_entry *)b)->used_ns);
}

struct error *cache_prune(const struct cache *cache, uint64_t max_size, struct cache_pruned *out)
{
	AUTO_CACHE_LISTING struct cache_listing listing = { 0 };

	TRY(cache_list(cache, &listing));
	ARRAY_SORT(listing.entries, by_last_use);
	*out = (struct cache_pruned){ .bytes_left = listing.size };
	ARRAY_FOR_EACH(entry, listing.entries) {
		if (max_size && out->bytes_left <= max_size)
			break;
		TRY(remove_entry(cache, entry));
		out->entries++;
		out->bytes += entry->size;
		out->bytes_left -= entry->size;
	}
	return NULL;
}
