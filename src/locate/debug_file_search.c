/* Separate debug files, where gdb would look for them. */
#include <limits.h>
#include <stdarg.h>

#include "base/safe_open.h"
#include "locate/disk_search.h"

#define DEBUG_ROOT "/usr/lib/debug"

/* Takes fd. */
static int if_suitable(int fd, const struct build_id *id)
{
	struct elf_identity elf;

	if (fd >= 0 && (!elf_identity_read(fd, &elf) || (id->size && !build_id_equal(id, &elf.id))))
		fd_close(&fd);
	return fd;
}

PRINTF_LIKE(3)
static int try_path(const struct disk_search *disk, const struct build_id *id, const char *format,
		    ...)
{
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	int length = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	if (length >= (int)sizeof(path))
		return -1;

	int fd = disk->symfs < 0 ? -1 : if_suitable(open_regular_in(disk->symfs, path), id);
	if (fd < 0 && (disk->symfs < 0 || id->size))
		fd = if_suitable(open_regular(path), id);
	return fd;
}

static int open_by_link(const struct disk_search *disk, const struct file *file,
			const struct build_id *id, const char *link)
{
	static const struct {
		const char *before, *after;
	} places[] = { { "", "" }, { "", "/.debug" }, { DEBUG_ROOT, "" } };
	const char *slash = strrchr(file->path, '/');
	int fd = -1;

	if (!slash || (strchr(link, '/') && !id->size))
		return -1;
	if (link[0] == '/') /* as dwz names the file that several share */
		return try_path(disk, id, "%s", link);
	/* A link with the file's own name means one in another place. */
	for (size_t i = strcmp(slash + 1, link) == 0; i < COUNT_OF(places) && fd < 0; i++)
		fd = try_path(disk, id, "%s%.*s%s/%s", places[i].before, (int)(slash - file->path),
			      file->path, places[i].after, link);
	return fd;
}

int disk_search_debug_file(const struct disk_search *disk, const struct file *file,
			   const struct build_id *id, const char *debug_link)
{
	int fd =
		id->size ? try_path(disk, id, DEBUG_ROOT "/%s", cache_link(id, ".debug").text) : -1;

	return fd < 0 && debug_link && pins_can_reach(disk->prober, 0, file)
		       ? open_by_link(disk, file, id, debug_link)
		       : fd;
}
