#include "runtime/interface/target_memory.h"

#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>

#include "base/cleanup.h"
#include "base/proc_path.h"
#include "base/units.h"

#define PAGE 4096
#define MAX_PAGES 4096

struct kept_page {
	uint64_t address, read_ns;
	uint8_t bytes[PAGE];
};

/* This file stays with the program that it was opened on, and a wait for it ends at our exit. */
static void open_memory(struct target_memory *memory)
{
	memory->fd = open(proc_path(memory->pid, "mem").text, O_RDONLY | O_CLOEXEC);
	memory->is_opened = true;
}

size_t target_read_now(struct target_memory *memory, uint64_t address, void *out, size_t size)
{
	struct iovec here = { out, size }, there = { (void *)(uintptr_t)address, size };

	if (memory->os_code || !size || address < PAGE || address > INT64_MAX)
		return 0;
	if (!memory->is_opened)
		open_memory(memory);

	/* Another user's file takes more than the right to trace. */
	ssize_t done = memory->fd >= 0
			       ? pread(memory->fd, out, size, (off_t)address)
			       : process_vm_readv((pid_t)memory->pid, &here, 1, &there, 1, 0);
	if (!done)
		memory->os_code = ESRCH;
	else if (done < 0 && (errno == ESRCH || errno == EPERM))
		memory->os_code = errno;
	if (memory->os_code)
		fd_close(&memory->fd);
	return done > 0 ? (size_t)done : 0;
}

static const struct kept_page *find_page(struct target_memory *memory, uint64_t address)
{
	struct kept_page *page = memory->last;
	uint8_t bytes[PAGE];

	if (!page || page->address != address)
		page = table_find(&memory->pages, &address, sizeof(address));
	if (page && page->read_ns >= memory->fresh_from_ns)
		return memory->last = page;

	uint64_t now_ns = monotonic_ns();
	if (target_read_now(memory, address, bytes, PAGE) != PAGE)
		return memory->os_code ? page : NULL;
	if (!page && table_count(&memory->pages) == MAX_PAGES)
		table_remove(&memory->pages, table_first(&memory->pages));
	if (!page)
		page = table_intern(&memory->pages, &address, sizeof(address), sizeof(*page), NULL);
	if (page) {
		page->address = address;
		page->read_ns = now_ns;
		memcpy(page->bytes, bytes, PAGE);
	}
	return memory->last = page;
}

bool target_read(struct target_memory *memory, uint64_t address, void *out, size_t size)
{
	for (size_t done = 0, step; done < size; done += step) {
		uint64_t within = (address + done) % PAGE;
		const struct kept_page *page = find_page(memory, address + done - within);

		if (!page)
			return false;
		step = MIN(size - done, PAGE - within);
		memcpy((uint8_t *)out + done, page->bytes + within, step);
	}
	return true;
}

bool target_read_string(struct target_memory *memory, uint64_t address, char *out, size_t size)
{
	for (size_t done = 0, step; done < size; done += step) {
		step = MIN(size - done, PAGE - (address + done) % PAGE);
		if (!target_read(memory, address + done, out + done, step))
			return false;
		if (memchr(out + done, 0, step))
			return true;
	}
	return false;
}

uint64_t target_cpu_ns(struct target_memory *memory)
{
	struct timespec time;

	if ((!memory->cpu_clock && clock_getcpuclockid((pid_t)memory->pid, &memory->cpu_clock)) ||
	    clock_gettime(memory->cpu_clock, &time) != 0)
		return 0;
	return timespec_ns(time) + 1;
}

void target_memory_forget(struct target_memory *memory)
{
	table_release(&memory->pages);
	memory->last = NULL;
}

void target_memory_release(struct target_memory *memory)
{
	target_memory_forget(memory);
	if (memory->is_opened)
		fd_close(&memory->fd);
}
