#include "mapped_file.h"

#include <sys/mman.h>

#define PID INT32_MAX /* no real process's */

struct mapped_file mapped_file_new(const uint8_t *data, size_t size)
{
	struct mapped_file mapped = { .fd = fuzz_file(data, size) };
	struct fd_path path = fd_path(mapped.fd);
	struct locator_options options = { .cache_dir = "/nonexistent", .read_only_cache = true };
	struct mmap_fields mmap = { .pid = PID,
				    .tid = PID,
				    .start = MAPPED_AT,
				    .size = size + 1,
				    .prot = PROT_READ | PROT_EXEC,
				    .cpumode = PERF_RECORD_MISC_USER,
				    .path = path.text };
	AUTO_BUFFER struct buffer scratch = { 0 };
	struct record rec;

	if (machine_new(&mapped.machine) || locator_new(&options, &mapped.locator) ||
	    mmap_build(&scratch, &(struct event){ 0 }, PERF_RECORD_MMAP2, &mmap,
		       &(struct sample_id){ 0 }, &rec) ||
	    machine_update(mapped.machine, &rec))
		abort();
	mapped.process = machine_find_process(mapped.machine, PID);
	return mapped;
}

void mapped_file_release(struct mapped_file *mapped)
{
	locator_free(mapped->locator);
	machine_free(mapped->machine);
	fd_close(&mapped->fd);
}

/* On some damaged files, libelf and libdw lose a few bytes of their own. */
const char *__lsan_default_suppressions(void);
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void)
{
	return "leak:libelf.so\nleak:libdw.so\n";
}
