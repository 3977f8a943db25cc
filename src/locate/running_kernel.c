#include "locate/running_kernel.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/copy.h"
#include "base/io.h"
#include "base/path.h"
#include "base/safe_open.h"
#include "base/text.h"
#include "base/units.h"
#include "machine/file.h"
#include "objfile/elf_identity.h"

#define MAX_KALLSYMS_SIZE (256 * MIB)
#define MAX_SMALL_FILE_SIZE MIB
/* Says of which boot and modules the copy beside it is: "STAMP _text _etext STEXT?". */
#define CACHE_KALLSYMS_STAMP CACHE_KALLSYMS ".stamp"

struct line_text {
	char text[128];
};

static struct build_id id_in_notes(const char *path)
{
	AUTO_BUFFER struct buffer notes = { 0 };

	error_free(read_file(path, MAX_SMALL_FILE_SIZE, &notes));
	return elf_notes_build_id(cursor_over(notes.data, notes.size, false), 4);
}

struct build_id running_kernel_id(void)
{
	return id_in_notes("/sys/kernel/notes");
}

struct build_id running_module_id(const char *module)
{
	const char *slash = strrchr(module, '/');
	const char *start = slash ? slash + 1 : module + (*module == '[');
	char name[64];
	char path[128];

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(start, "]."), start);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	snprintf(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id", name);
	return id_in_notes(path);
}

struct error *running_vdso_open(int *fd)
{
	const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (!image)
		return error_new("this kernel has no vdso");
	return memory_file_new(image, image->e_shoff + (size_t)image->e_shnum * image->e_shentsize,
			       fd);
}

static uint64_t address_of(const char *symbols, const char *line_end)
{
	const char *found = strstr(symbols, line_end);
	const char *before = found ? memrchr(symbols, '\n', (size_t)(found - symbols)) : NULL;

	return found ? strtoull(before ? before + 1 : symbols, NULL, 16) : 0;
}

/* Zeros where the list is partial or hides its addresses. */
static struct kernel_text text_in(const char *symbols)
{
	uint64_t start = address_of(symbols, " _text\n");
	struct kernel_text text = {
		.start = start ?: address_of(symbols, " _stext\n"),
		.end = address_of(symbols, " _etext\n"),
		.starts_at_stext = !start,
	};

	return text.start && text.end ? text : (struct kernel_text){ 0 };
}

/* Of each module's name and address, but not of its count of users. 0 where there are none. */
static uint64_t hash_modules(void)
{
	AUTO_BUFFER struct buffer modules = { 0 };
	uint64_t hash = 0;

	error_free(read_file("/proc/modules", MAX_SMALL_FILE_SIZE, &modules));
	for (const char *line = buffer_string(&modules); *line; line += *line == '\n') {
		const char *address = strstr(line, " 0x");

		hash = XXH64(line, strcspn(line, " "),
			     hash + (address ? strtoull(address, NULL, 16) : 0));
		line = strchrnul(line, '\n');
	}
	return hash;
}

/* Ties one file to this boot and its modules. "" where we cannot tell boots apart. */
static struct line_text stamp_for(int fd)
{
	AUTO_BUFFER struct buffer boot = { 0 };
	struct line_text stamp = { 0 };
	struct stat status;

	error_free(read_file("/proc/sys/kernel/random/boot_id", MAX_SMALL_FILE_SIZE, &boot));
	if (boot.size && fstat(fd, &status) == 0)
		snprintf(stamp.text, sizeof(stamp.text), "%.36s-%" PRIx64 "-%jx-%jx ",
			 buffer_string(&boot), hash_modules(), (uintmax_t)status.st_ino,
			 (uintmax_t)status.st_size);
	return stamp;
}

static bool open_current(const struct cache *cache, struct kallsyms_copy *out)
{
	struct build_id id = running_kernel_id();
	AUTO_CLOSE int fd = cache_open(cache, &id, CACHE_KALLSYMS);
	AUTO_CLOSE int stamp_fd = cache_open(cache, &id, CACHE_KALLSYMS_STAMP);
	struct line_text wanted = stamp_for(fd);
	size_t length = strlen(wanted.text);
	char stored[2 * sizeof(wanted.text)] = { 0 };
	char *rest;

	if (!length || stamp_fd < 0 || read(stamp_fd, stored, sizeof(stored) - 1) < 0 ||
	    !starts_with(stored, wanted.text))
		return false;
	*out = (struct kallsyms_copy){ .fd = TAKE_FD(fd), .settled = true };
	out->text.start = strtoull(stored + length, &rest, 16);
	out->text.end = strtoull(rest, &rest, 16);
	out->text.starts_at_stext = strtoull(rest, NULL, 16);
	return true;
}

/* Reading /proc/kallsyms is slow, so this gives the cache's copy if it is current. */
static struct error *open_copy(const struct cache *cache, struct kallsyms_copy *out)
{
	AUTO_BUFFER struct buffer symbols = { 0 };

	if (open_current(cache, out))
		return NULL;
	TRY(read_file("/proc/kallsyms", MAX_KALLSYMS_SIZE, &symbols));
	out->text = text_in(buffer_string(&symbols));
	out->settled = false;
	TRY(buffer_check(&symbols));

	AUTO(error_free) struct error *err = memory_file_new(symbols.data, symbols.size, &out->fd);
	if (!err)
		return NULL;
	out->fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC); /* slower, and not to be stored */
	out->settled = true;
	return out->fd < 0 ? TAKE(err) : NULL;
}

static struct line_text name_for_boot(uint64_t text_start)
{
	struct line_text name;

	snprintf(name.text, sizeof(name.text), CACHE_KALLSYMS ".%" PRIx64, text_start);
	return name;
}

static struct error *store_copy(struct cache *cache, struct kallsyms_copy *copy)
{
	struct cache_item item = { KERNEL_PATH, running_kernel_id(), CACHE_KALLSYMS, copy->fd };
	struct line_text boot_name = name_for_boot(copy->text.start);

	cache_touch(copy->fd);
	if (copy->settled || !copy->text.start || !item.id.size)
		return NULL;
	copy->settled = true;
	TRY(cache_store(cache, &item));

	AUTO_CLOSE int stored = cache_open(cache, &item.id, CACHE_KALLSYMS);
	AUTO_CLOSE int stamp_fd = -1;
	AUTO_BUFFER struct buffer stamp = { 0 };

	/* The next boot's list can be shifted to fit this one's kernel, but not its modules. */
	item.name = boot_name.text;
	if (hash_modules())
		TRY(cache_store(cache, &item));

	buffer_printf(&stamp, "%s%" PRIx64 " %" PRIx64 " %d\n", stamp_for(stored).text,
		      copy->text.start, copy->text.end, copy->text.starts_at_stext);
	TRY(buffer_check(&stamp));
	TRY(memory_file_new(stamp.data, stamp.size, &stamp_fd));
	item.name = CACHE_KALLSYMS_STAMP;
	item.fd = stamp_fd;
	return cache_store(cache, &item);
}

static struct error *read_once(struct running_kernel *kernel)
{
	return kernel->copy.fd < 0 ? open_copy(kernel->store->cache, &kernel->copy) : NULL;
}

struct kernel_text running_kernel_text(struct running_kernel *kernel)
{
	error_free(read_once(kernel));
	return kernel->copy.text;
}

void running_kernel_keep(struct running_kernel *kernel)
{
	struct cache *cache = file_store_writable(kernel->store);
	AUTO(error_free) struct error *unreadable = cache ? read_once(kernel) : NULL;

	if (cache && !unreadable)
		file_store_note(kernel->store, store_copy(cache, &kernel->copy));
}

struct error *running_kernel_open(struct running_kernel *kernel, int *fd)
{
	TRY(read_once(kernel));
	*fd = reopen(kernel->copy.fd);
	return *fd < 0 ? error_os(errno, "cannot open the kernel's symbols") : NULL;
}

bool running_kernel_is(const struct running_kernel *kernel, int fd)
{
	struct stat given, ours;

	return fstat(fd, &given) == 0 && fstat(kernel->copy.fd, &ours) == 0 &&
	       is_same_file(&given, &ours);
}

struct error *running_kernel_symbols(struct running_kernel *kernel, struct kallsyms **out)
{
	AUTO_CLOSE int fd = -1;

	if (!kernel->symbols)
		TRY(running_kernel_open(kernel, &fd) ?: kallsyms_load(fd, &kernel->symbols));
	*out = kallsyms_share(kernel->symbols);
	return NULL;
}

void running_kernel_release(struct running_kernel *kernel)
{
	kallsyms_free(kernel->symbols);
	fd_close(&kernel->copy.fd);
}

int cached_kallsyms_open(const struct cache *cache, const struct build_id *id, uint64_t text_start)
{
	AUTO_CLOSE int fd = cache_open(cache, id, name_for_boot(text_start).text);
	AUTO_BUFFER struct buffer symbols = { 0 };

	if (fd >= 0)
		return TAKE_FD(fd);
	fd = cache_open(cache, id, CACHE_KALLSYMS);
	if (fd < 0)
		return -1;

	/* perf stores whatever it could read. */
	AUTO(error_free) struct error *err = read_to_end(fd, MAX_KALLSYMS_SIZE, &symbols);
	if (err || !text_in(buffer_string(&symbols)).start || lseek(fd, 0, SEEK_SET) < 0)
		return -1;
	return TAKE_FD(fd);
}
