#include "base/copy.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>

#include "base/io.h"

#define STEP (UINT64_C(1) << 30)

/* Passing `ulimit -f` would raise a signal. */
static struct error *check_size_limit(uint64_t size)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
		return error_os(EFBIG, "cannot copy");
	return NULL;
}

struct error *copy_range(int from, uint64_t offset, uint64_t size, int to)
{
	bool same_file_system = true;

	TRY(check_size_limit(size));
	for (off_t at = (off_t)offset; size;) {
		ssize_t n = same_file_system
				    ? copy_file_range(from, &at, to, NULL, MIN(size, STEP), 0)
				    : sendfile(to, from, &at, MIN(size, STEP));

		if (n > 0)
			size -= (uint64_t)n;
		else if (same_file_system)
			same_file_system = false;
		else if (n == 0)
			return error_new("the file shrank while it was copied");
		else if (errno != EINTR)
			return error_os(errno, "cannot copy");
	}
	return NULL;
}

struct error *copy_stream(int from, int to)
{
	uint8_t chunk[1 << 16];
	uint64_t done = 0;

	for (ssize_t n; (n = TEMP_FAILURE_RETRY(read(from, chunk, sizeof(chunk))));
	     done += (uint64_t)n)
		TRY(n < 0 ? error_os(errno, "cannot read")
			  : pwrite_all(to, chunk, (size_t)n, done));
	return NULL;
}

struct error *memory_file_new(const void *data, size_t size, int *fd)
{
	AUTO_CLOSE int file = memfd_create("offcpu-rec", MFD_CLOEXEC);

	if (file < 0)
		return error_os(errno, "cannot create a file in memory");
	TRY(check_size_limit(size));
	TRY(pwrite_all(file, data, size, 0));
	*fd = TAKE_FD(file);
	return NULL;
}

struct error *memory_file_copy(int from, uint64_t offset, uint64_t size, int *fd)
{
	AUTO_CLOSE int file = -1;

	TRY(memory_file_new(NULL, 0, &file));
	TRY(copy_range(from, offset, size, file));
	lseek(file, 0, SEEK_SET);
	*fd = TAKE_FD(file);
	return NULL;
}

const char *temporary_directory(void)
{
	const char *directory = secure_getenv("TMPDIR");

	return directory && *directory ? directory : "/tmp";
}

struct error *temporary_file_new(int *fd)
{
	*fd = open(temporary_directory(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
	return *fd < 0 ? memory_file_new(NULL, 0, fd) : NULL;
}
