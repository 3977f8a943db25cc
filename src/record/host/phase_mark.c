#include "record/host/phase_mark.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "base/text.h"

#define MARK_PREFIX "offcpu-phase:"
#define BEGINS ':'
#define ENDS '!'
#define PATH_PREFIX "/memfd:" MARK_PREFIX
#define PATH_SUFFIX " (deleted)"

static bool continues_a_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

struct error *phase_mark(const char *name, uint64_t ago_ns, bool ends)
{
	size_t size = strnlen(name, PHASE_NAME_MAX);
	char mark[sizeof(MARK_PREFIX) + sizeof("18446744073709551615:") + PHASE_NAME_MAX];

	while (size && continues_a_character(name[size]))
		size--;
	if (!size)
		return error_new("a phase needs a name");
	snprintf(mark, sizeof(mark), MARK_PREFIX "%" PRIu64 "%c%.*s", ago_ns, ends ? ENDS : BEGINS,
		 (int)size, name);

	/* Only executable mappings are reported. */
	AUTO_CLOSE int fd = memfd_create(mark, MFD_CLOEXEC);
	void *page = fd < 0 ? MAP_FAILED : mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	if (page == MAP_FAILED)
		return error_os(errno, "cannot mark a phase by mapping a memory file");
	munmap(page, 1);
	return NULL;
}

bool phase_mark_parse(const char *path, uint64_t time_ns, char name[static PHASE_NAME_MAX + 1],
		      struct phase *out)
{
	char *rest;

	if (!starts_with(path, PATH_PREFIX))
		return false;

	uint64_t ago_ns = strtoull(path + strlen(PATH_PREFIX), &rest, 10);
	char kind = *rest++;
	if ((kind != BEGINS && kind != ENDS) || strlen(rest) <= strlen(PATH_SUFFIX))
		return false;
	snprintf(name, PHASE_NAME_MAX + 1, "%.*s", (int)(strlen(rest) - strlen(PATH_SUFFIX)), rest);
	*out = (struct phase){ time_ns - MIN(ago_ns, time_ns), name, kind == ENDS };
	return true;
}
