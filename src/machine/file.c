#include "machine/file.h"

#include <sys/mman.h>

#include "base/text.h"

#define DELETED " (deleted)"
#define MODULES "/lib/modules/"
#define GUEST_KERNEL_PREFIX "[guest.kernel"

/* All versions of a file at one path. A build-id entry names no more than this. */
struct path {
	struct build_id id;
	struct build_id deleted_id; /* from an entry for "PATH (deleted)", as perf writes it */
	bool from_entry;	    /* so it holds for later versions too */
	bool claimed;		    /* by the first file to be settled, with an id or without */
	struct version *newest;
};

struct path_key {
	int32_t machine_pid;
	uint32_t cpumode;
	/* then the path */
};

struct version {
	struct file file;
	struct path *path;
	struct version *older;
	bool id_inherited; /* from an entry that came before an older version did */
	bool deleted;	   /* when first mapped, so the file at the path is another */
	char reference_symbol[24];
};

struct version_key {
	const struct path *path;
	struct inode_id inode;
	struct build_id id;
	bool narrow;
};

static enum file_kind kernel_file_kind(const char *path)
{
	if (starts_with(path, KERNEL_PATH) || starts_with(path, GUEST_KERNEL_PREFIX))
		return FILE_KERNEL;
	return path[0] == '[' || strstr(path, ".ko") ? FILE_MODULE : FILE_ANONYMOUS;
}

enum file_kind file_kind_of(const struct mmap_fields *mmap)
{
	static const char *const anonymous[] = { "//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
						 "/memfd:doublemapper" };

	if (cpumode_is_kernel(mmap->cpumode))
		return kernel_file_kind(mmap->path);
	if (starts_with(mmap->path, "[vdso"))
		return FILE_VDSO;
	if (!mmap->path[0] || mmap->path[0] == '[' || (mmap->flags & MAP_HUGETLB))
		return FILE_ANONYMOUS;
	for (size_t i = 0; i < COUNT_OF(anonymous); i++)
		if (starts_with(mmap->path, anonymous[i]))
			return FILE_ANONYMOUS;
	return FILE_REGULAR;
}

size_t file_path_length(const char *path)
{
	size_t length = strlen(path);

	if (length > strlen(DELETED) && strcmp(path + length - strlen(DELETED), DELETED) == 0)
		return length - strlen(DELETED);
	return length;
}

/* The kernel's mapping is named "[kernel.kallsyms]SYMBOL". */
static size_t name_length(const char *name, enum file_kind kind)
{
	const char *bracket = kind == FILE_KERNEL ? strchr(name, ']') : NULL;

	return bracket ? (size_t)(bracket + 1 - name) : file_path_length(name);
}

static struct path *intern_path(struct file_set *set, int32_t machine_pid, unsigned cpumode,
				const char *name, size_t length)
{
	struct path_key key = { HOST_MACHINE_PID, PERF_RECORD_MISC_USER };

	if (cpumode_is_guest(cpumode) || cpumode_is_kernel(cpumode))
		key.cpumode = cpumode;
	if (cpumode == PERF_RECORD_MISC_GUEST_KERNEL)
		key.machine_pid = machine_pid;
	else if (cpumode == PERF_RECORD_MISC_GUEST_USER) /* its mappings do not say which guest */
		key.machine_pid = 0;

	buffer_clear(&set->key);
	buffer_put(&set->key, &key, sizeof(key));
	buffer_put(&set->key, name, length);
	if (set->key.failed)
		return NULL;
	return table_intern(&set->paths, set->key.data, set->key.size, sizeof(struct path), NULL);
}

static void add_version(struct version *version, struct path *path, const struct version_key *id)
{
	const struct path_key *key = table_key(path, NULL);
	struct file *file = &version->file;

	file->path = (const char *)(key + 1);
	file->cpumode = key->cpumode;
	file->machine_pid = key->machine_pid;
	file->inode = id->inode;
	file->id = id->id;
	file->id_in_mapping = id->id.size;
	file->shares_path = path->newest;
	file->narrow = id->narrow;
	file->reference_symbol = version->reference_symbol;
	if (!file->id.size && version->deleted) {
		file->id = path->deleted_id;
	} else if (!file->id.size && path->from_entry) {
		file->id = path->id;
		version->id_inherited = path->newest;
	}
	version->path = path;
	version->older = path->newest;
	path->newest = version;
}

/* Old recordings have no feature sections, but the path of a module has the release. */
static void learn_origin(struct origin *origin, const struct file *file)
{
	if (file->kind == FILE_KERNEL && file->id_in_mapping)
		origin->kernel_id = file->id;
	if (!origin->release[0] && starts_with(file->path, MODULES)) {
		const char *release = file->path + strlen(MODULES);

		snprintf(origin->release, sizeof(origin->release), "%.*s",
			 (int)strcspn(release, "/"), release);
	}
}

struct error *file_set_intern(struct file_set *set, const struct mmap_fields *mmap,
			      struct file **out)
{
	enum file_kind kind = file_kind_of(mmap);
	size_t length = name_length(mmap->path, kind);
	struct path *path = intern_path(set, (int32_t)mmap->pid, mmap->cpumode, mmap->path, length);
	if (!path)
		return error_no_memory();

	struct version_key key;
	memset(&key, 0, sizeof(key));
	key.path = path;
	if (kind == FILE_REGULAR)
		key.inode = mmap->inode;
	if (kind != FILE_ANONYMOUS)
		key.id = mmap->id;
	key.narrow = kind == FILE_VDSO && mmap->start <= UINT32_MAX;

	bool added;
	struct version *version =
		table_intern(&set->files, &key, sizeof(key), sizeof(*version), &added);
	if (!version)
		return error_no_memory();

	struct file *file = &version->file;
	if (added) {
		version->deleted = kind == FILE_REGULAR && mmap->path[length];
		add_version(version, path, &key);
		file->kind = kind;
		file->origin = &set->origin;
		file->index = table_count(&set->files) - 1;
	}
	if (mmap->cpumode == PERF_RECORD_MISC_KERNEL)
		learn_origin(&set->origin, file);
	if (added && kind == FILE_KERNEL)
		snprintf(version->reference_symbol, sizeof(version->reference_symbol), "%s",
			 mmap->path + length);
	if (!file->code_size && ((mmap->prot & PROT_EXEC) || kind == FILE_KERNEL)) {
		file->code_start = mmap->start;
		file->code_offset = mmap->file_offset;
		file->code_size = mmap->size;
	}
	*out = file;
	return NULL;
}

static void give_id(struct path *path, const struct build_id *id, bool deleted)
{
	for (struct version *version = path->newest; version; version = version->older)
		if (!version->file.id.size && version->deleted == deleted)
			version->file.id = *id;
}

struct error *file_set_add_entry(struct file_set *set, const struct build_id_entry *entry)
{
	const char *name = entry->path;

	if (!entry->id.size)
		return NULL;
	/* perf names the kernel by the path of its vmlinux, where it found one. */
	if (entry->cpumode == PERF_RECORD_MISC_KERNEL && strstr(name, "vmlinu") &&
	    kernel_file_kind(name) != FILE_MODULE)
		name = KERNEL_PATH;
	if (entry->cpumode == PERF_RECORD_MISC_KERNEL && strcmp(name, KERNEL_PATH) == 0)
		set->origin.kernel_id = entry->id;

	struct path *path =
		intern_path(set, entry->machine_pid, entry->cpumode, name, file_path_length(name));
	if (!path)
		return error_no_memory();

	if (name[file_path_length(name)]) {
		if (!path->deleted_id.size)
			give_id(path, &entry->id, true);
		path->deleted_id = entry->id;
		return NULL;
	}
	if (path->newest && path->newest->id_inherited) {
		path->newest->file.id = entry->id;
		path->newest->id_inherited = false;
	}
	if (!path->from_entry) /* else each has an id by now */
		give_id(path, &entry->id, false);
	path->id = entry->id;
	path->from_entry = path->claimed = true;
	return NULL;
}

enum file_claim file_claim_path(struct file *file)
{
	struct path *path = container_of(file, struct version, file)->path;

	if (!path->claimed) {
		path->claimed = true;
		path->id = file->id;
		return file->id.size ? FILE_CLAIM_ENTRY : FILE_CLAIM_NOTHING;
	}
	if (build_id_equal(&path->id, &file->id))
		return FILE_CLAIM_NOTHING;
	file->id_in_mapping = file->id.size;
	file->renamed = !file->id.size;
	return FILE_CLAIM_MAPPINGS;
}

struct error *file_set_describe(const struct file_set *set, bool swap, struct tool *chain)
{
	AUTO_BUFFER struct buffer scratch = { 0 };

	TABLE_FOR_EACH(struct path, path, &set->paths) {
		const struct path_key *key = table_key(path, NULL);
		struct build_id_entry entry = { .id = path->id,
						.machine_pid = key->machine_pid,
						.cpumode = key->cpumode,
						.path = (const char *)(key + 1) };
		struct record rec;

		if (!path->id.size)
			continue;
		TRY(build_id_entry_build(&scratch, swap, &entry, &rec));
		TRY(chain->record(chain, &rec));
	}
	return NULL;
}

void file_set_release(struct file_set *set)
{
	table_release(&set->files);
	table_release(&set->paths);
	buffer_release(&set->key);
}
