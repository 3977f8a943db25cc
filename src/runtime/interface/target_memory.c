#include "runtime/interface/target_memory.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>

#include "base/units.h"

#define PAGE 4096
#define MAX_PAGES 4096

struct kept_page {
	uint64_t address, read_ns;
	uint8_t bytes[PAGE];
};

size_t target_read_now(struct target_memory *memory, uint64_t address, void *out, size_t size)
{
	struct iovec here = { out, size }, there = { (void *)(uintptr_t)address, size };

	if (memory->os_code || address < PAGE)
		return 0;

	ssize_t done = process_vm_readv((pid_t)memory->pid, &here, 1, &there, 1, 0);
	if (done < 0 && (errno == ESRCH || errno == EPERM))
		memory->os_code = errno;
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

void target_memory_release(struct target_memory *memory)
{
	table_release(&memory->pages);
	memory->last = NULL;
}
