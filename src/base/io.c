#include "base/io.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/units.h"

bool io_may_retry(int fd, short event)
{
	if (errno == EAGAIN)
		return poll(&(struct pollfd){ .fd = fd, .events = event }, 1, -1) >= 0 ||
		       errno == EINTR;
	return errno == EINTR;
}

static struct error *write_from(int fd, const uint8_t *data, size_t size, const uint64_t *offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t n = offset ? pwrite(fd, data + done, size - done, (off_t)(*offset + done))
				   : write(fd, data + done, size - done);

		if (n > 0)
			done += (size_t)n;
		else if (n == 0 || !io_may_retry(fd, POLLOUT))
			return error_os(n ? errno : ENOSPC, "cannot write");
	}
	return NULL;
}

struct error *write_all(int fd, const void *data, size_t size)
{
	return write_from(fd, data, size, NULL);
}

struct error *pwrite_all(int fd, const void *data, size_t size, uint64_t offset)
{
	return write_from(fd, data, size, &offset);
}

void pipe_enlarge(int fd)
{
	fcntl(fd, F_SETPIPE_SZ, (int)MIB);
}

struct error *read_to_end(int fd, size_t limit, struct buffer *out)
{
	for (size_t total = 0;;) {
		if (!buffer_reserve(out, 4096))
			return error_no_memory();

		ssize_t n = read(fd, out->data + out->size, out->capacity - out->size - 1);
		if (n == 0)
			return NULL;
		if (n < 0 && io_may_retry(fd, POLLIN))
			continue;
		if (n < 0)
			return error_os(errno, "cannot read");
		out->size += (size_t)n;
		total += (size_t)n;
		if (total > limit)
			return error_new("larger than the limit of %s", size_text(limit).text);
	}
}

struct error *read_file(const char *path, size_t limit, struct buffer *out)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return error_os(errno, "cannot open %s", path);

	struct error *err = read_to_end(fd, limit, out);
	return err ? error_wrap(err, "%s", path) : NULL;
}

bool can_be_read_again(const char *path)
{
	struct stat status;

	return !path_is_standard(path) && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}
