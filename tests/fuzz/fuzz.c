#include "fuzz.h"

#include <sys/mman.h>

#include "base/io.h"

int fuzz_file(const void *data, size_t size)
{
	int fd = memfd_create("fuzz", MFD_CLOEXEC);

	if (fd < 0 || pwrite_all(fd, data, size, 0))
		abort();
	return fd;
}
