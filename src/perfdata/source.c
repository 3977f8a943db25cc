#include "perfdata/source.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/copy.h"
#include "base/io.h"
#include "base/staged_file.h"

/* Small enough to stay in a core's cache until the records have been handled. */
#define READ_SIZE (64 * 1024)

struct error *source_init(struct source *source, int fd)
{
	struct stat status;

	*source = (struct source){ .fd = fd, .end = UINT64_MAX };
	if (fstat(fd, &status) < 0)
		return error_os(errno, "cannot read");
	pipe_enlarge(fd);
	source->seekable = S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) == 0;
	source->size = source->seekable ? (uint64_t)status.st_size : 0;
	return NULL;
}

void source_release(struct source *source)
{
	if (source->is_copy)
		fd_close(&source->fd);
	buffer_release(&source->window);
}

/* Appends up to `size` bytes, and none only at the end of the input. */
static struct error *read_some(const struct source *source, uint64_t offset, size_t size,
			       struct buffer *out)
{
	if (!buffer_reserve(out, size))
		return error_no_memory();
	for (;;) {
		uint8_t *room = out->data + out->size;
		ssize_t n = source->seekable ? pread(source->fd, room, size, (off_t)offset)
					     : read(source->fd, room, size);

		if (n >= 0) {
			out->size += (size_t)n;
			return NULL;
		}
		if (!io_may_retry(source->fd, POLLIN))
			return error_os(errno, "cannot read at byte %" PRIu64, offset);
	}
}

struct error *source_fill(struct source *source, uint64_t wanted)
{
	struct buffer *window = &source->window;

	if (source_available(source) >= wanted)
		return NULL;
	/* At once, since a window that grew would touch twice as many fresh pages. */
	if (!window->capacity && !buffer_reserve(window, READ_SIZE + READ_SIZE / 2))
		return error_no_memory();
	if (source->at) {
		window->size = source_available(source);
		memmove(window->data, source_bytes(source), window->size);
		source->at = 0;
	}
	/* The window grows only as bytes arrive, so a false size costs nothing. */
	while (window->size < wanted) {
		size_t before = window->size;
		uint64_t offset = source->offset + before;
		struct error *err =
			read_some(source, offset, MIN(READ_SIZE, source->end - offset), window);

		source->failed = err;
		if (err || window->size == before)
			return err;
	}
	return NULL;
}

struct error *source_make_seekable(struct source *source)
{
	if (source->seekable)
		return NULL;

	const char *path = temporary_directory();
	AUTO_CLOSE int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_STAGED_FILE struct staged_file copy = STAGED_FILE_INIT;
	if (directory < 0 || staged_file_create(&copy, directory, 0600) < 0)
		return error_os(errno, "cannot copy a file-mode recording from a pipe to %s", path);
	while (source_available(source)) {
		struct error *err =
			write_all(copy.fd, source_bytes(source), source_available(source));

		if (err)
			return error_advise(error_wrap(err, "a copy in %s", path),
					    "name the file with -i, or set TMPDIR");
		source_take(source, source_available(source));
		TRY(source_fill(source, 1));
	}

	int fd = fcntl(copy.fd, F_DUPFD_CLOEXEC, 0);
	if (fd < 0)
		return error_os(errno, "cannot open a copy in %s", path);
	source->fd = fd;
	source->size = source->offset;
	source->seekable = source->is_copy = true;
	return NULL;
}

void source_select(struct source *source, struct section section)
{
	buffer_clear(&source->window);
	source->at = 0;
	source->offset = section.offset;
	source->end = section.offset + section.size;
}

bool source_holds(const struct source *source, struct section section)
{
	return section.offset <= source->size && section.size <= source->size - section.offset;
}

struct error *source_read(const struct source *source, struct section section, struct buffer *out)
{
	buffer_clear(out);
	if (section.size && !source_holds(source, section))
		return error_new("cut short at byte %" PRIu64 ": there should be %" PRIu64
				 " bytes at byte %" PRIu64,
				 source->size, section.size, section.offset);
	while (out->size < section.size) {
		size_t before = out->size;

		TRY(read_some(source, section.offset + before, section.size - before, out));
		if (out->size == before)
			return error_new("cut short at byte %" PRIu64, section.offset + before);
	}
	return NULL;
}
