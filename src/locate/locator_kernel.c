/* The kernel, its modules and the vdso: ours stand for the recorded ones only if it ran here. */
#include "base/safe_open.h"
#include "base/units.h"
#include "locate/locator_state.h"

#define MAX_KERNEL_SIZE (256 * MIB)

struct error *locator_load_kallsyms(struct locator *locator, const struct file *kernel,
				    struct kallsyms **out)
{
	AUTO_CLOSE int fd = -1;

	TRY(locator_open(locator, NULL, kernel, &fd));
	return running_kernel_is(&locator->kernel, fd)
		       ? running_kernel_symbols(&locator->kernel, out)
		       : kallsyms_load(fd, out);
}

static bool has_our_address(struct locator *locator, const struct file *file)
{
	return file->kind == FILE_KERNEL && file->code_offset &&
	       file->code_offset == running_kernel_text(&locator->kernel).start;
}

/* For a file with no id. A release has many builds, so the name of one is not enough. */
static bool ran_on_our_kernel(struct locator *locator, const struct file *file)
{
	enum host_relation host = disk_search_host_of(&locator->disk, file);

	if (cpumode_is_guest(file->cpumode))
		return false;
	if (locator->pins)
		return true;
	if (host == HOST_OTHER)
		return false;
	if (file->origin && file->origin->kernel_id.size) {
		struct build_id ours = running_kernel_id();

		return build_id_equal(&ours, &file->origin->kernel_id);
	}
	if (host == HOST_UNKNOWN && file->kind != FILE_KERNEL)
		return true;
	if (host == HOST_UNKNOWN && file->code_size > MAX_KERNEL_SIZE)
		return false; /* from a perf so old that all kernels had one address */
	return host == HOST_SAME || has_our_address(locator, file);
}

static struct error *recorded_elsewhere(void)
{
	return error_new("it was recorded on another kernel");
}

static struct error *open_kallsyms(struct locator *locator, const struct file *file, int *fd)
{
	struct build_id ours = running_kernel_id();
	bool same_build =
		file->id.size ? build_id_equal(&file->id, &ours) : ran_on_our_kernel(locator, file);

	*fd = archive_open_entry(locator->store.archive, &file->id, CACHE_KALLSYMS);
	if (*fd < 0 && !(same_build && has_our_address(locator, file)))
		*fd = cached_kallsyms_open(locator->store.cache, &file->id, file->code_offset);
	if (*fd < 0 && locator->disk.symfs >= 0 && !same_build)
		*fd = open_regular_in(locator->disk.symfs, "/proc/kallsyms");
	if (*fd >= 0)
		return NULL;
	return same_build ? running_kernel_open(&locator->kernel, fd) : recorded_elsewhere();
}

static struct error *open_running_vdso(struct locator *locator, const struct file *file, int *fd)
{
	AUTO_CLOSE int vdso = -1;

	if (file->narrow != (sizeof(void *) == sizeof(uint32_t)))
		return error_new("it is the vdso of a process of another word size");
	TRY(running_vdso_open(&vdso));
	if (file->id.size ? !elf_has_id(vdso, &file->id) : !ran_on_our_kernel(locator, file))
		return recorded_elsewhere();
	*fd = TAKE_FD(vdso);
	return NULL;
}

static struct error *find_module(struct locator *locator, const struct file *file,
				 struct found *out)
{
	if (file->path[0] != '/')
		return error_new("the recording does not name the module's file");
	if (!file->id.size && locator->disk.symfs < 0 && !ran_on_our_kernel(locator, file))
		return recorded_elsewhere();

	struct file unmapped = *file; /* no loader laid it out */
	unmapped.code_size = 0;
	return disk_search_find(&locator->disk, NULL, &unmapped, out);
}

struct error *locator_open_kernel_file(struct locator *locator, const struct file *file, int *fd)
{
	AUTO_FOUND struct found found = { .fd = -1 };

	if (file->kind == FILE_KERNEL)
		return open_kallsyms(locator, file, fd);
	*fd = file_store_open(&locator->store, &file->id,
			      file->kind == FILE_VDSO ? CACHE_VDSO : CACHE_ELF);
	if (*fd >= 0)
		return NULL;
	if (file->kind == FILE_VDSO)
		return open_running_vdso(locator, file, fd);
	TRY(find_module(locator, file, &found));
	*fd = TAKE_FD(found.fd);
	return NULL;
}

static struct error *identify_kernel(struct locator *locator, const struct file *file,
				     struct build_id *id)
{
	struct build_id ours = running_kernel_id();

	if (!id->size && !ran_on_our_kernel(locator, file))
		return recorded_elsewhere();
	if (!id->size)
		*id = ours;
	if (build_id_equal(id, &ours))
		running_kernel_keep(&locator->kernel);
	return id->size ? NULL : error_new("/sys/kernel/notes has no build id");
}

static struct error *identify_vdso(struct locator *locator, const struct file *file,
				   struct build_id *id)
{
	AUTO_CLOSE int fd = -1;
	struct elf_identity elf;

	TRY(open_running_vdso(locator, file, &fd));
	if (!elf_identity_read(fd, &elf) || !elf.id.size)
		return error_new("it was linked without a build id");
	if (!id->size)
		*id = elf.id;

	AUTO_CLOSE int cached = cache_open(locator->store.cache, id, CACHE_VDSO);
	if (locator->store.read_only)
		return NULL;
	if (elf_has_id(cached, id))
		cache_touch(cached);
	else
		file_store_note(
			&locator->store,
			cache_store(locator->store.cache,
				    &(struct cache_item){ VDSO_PATH, *id, CACHE_VDSO, fd }));
	return NULL;
}

/* A module's names come from kallsyms, so its file is not cached. */
static struct error *identify_module(struct locator *locator, const struct file *file,
				     struct build_id *id)
{
	AUTO_FOUND struct found found = { .fd = -1 };

	if (!id->size && ran_on_our_kernel(locator, file))
		*id = running_module_id(file->path);
	if (id->size)
		return NULL;
	TRY(find_module(locator, file, &found));
	*id = found.elf.id;
	return id->size ? NULL : error_new("it was linked without a build id");
}

struct error *locator_identify_kernel_file(struct locator *locator, const struct file *file,
					   struct build_id *id)
{
	struct error *err = file->kind == FILE_KERNEL ? identify_kernel(locator, file, id)
			    : file->kind == FILE_VDSO ? identify_vdso(locator, file, id)
						      : identify_module(locator, file, id);

	if (file->id.size)
		error_free(TAKE(err));
	return err;
}
