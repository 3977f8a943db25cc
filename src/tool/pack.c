#include "tool/pack.h"

#include "locate/archive_format.h"
#include "locate/archive_reader.h"
#include "locate/elf_source.h"
#include "objfile/perf_map.h"
#include "perfdata/offcpu.h"
#include "symbolize/chain_walk.h"

#define MAX_WARNINGS 10

struct pack {
	struct tool tool;
	struct machine *machine;
	struct locator *locator;
	struct archive_writer *writer;
	const struct log *log;
	struct pack_counts *counts;
	const struct file *kernel;
	bool jit_maps_are_notes;
	struct table files_seen, jits_seen;
	struct table entries; /* build id to struct entry */
};

struct entry {
	const char *path; /* that it was first seen under */
	bool has_code, has_debug;
};

/* Where `key` is new to the set, adds it and sets *added. */
static struct error *add_to(struct table *set, uint64_t key, bool *added)
{
	return table_intern(set, &key, sizeof(key), 0, added) ? NULL : error_no_memory();
}

static struct error *add_member(struct pack *pack, struct buffer *name, int fd)
{
	const char *text = buffer_string(name);

	TRY(buffer_check(name));
	log_detail(pack->log, "packing %s", text);
	pack->counts->packed++;
	return archive_writer_add(pack->writer, text, fd);
}

static struct error *add_link(struct pack *pack, const char *path, const struct build_id *id)
{
	AUTO_BUFFER struct buffer target = { 0 };
	char name[sizeof(ARCHIVE_CACHE) + sizeof(struct cache_link)];

	snprintf(name, sizeof(name), ARCHIVE_CACHE "%s", cache_link(id, "").text);
	buffer_printf(&target, "../../");
	cache_entry_path(&target, path, id);

	const char *text = buffer_string(&target);
	return buffer_check(&target) ?: archive_writer_link(pack->writer, name, text);
}

static struct error *add_entry(struct pack *pack, const struct cache_item *item)
{
	AUTO_BUFFER struct buffer name = { 0 };
	bool added;
	struct entry *entry =
		table_intern(&pack->entries, &item->id, sizeof(item->id), sizeof(*entry), &added);

	if (!entry)
		return error_no_memory();
	if (added) {
		entry->path = item->path;
		TRY(add_link(pack, item->path, &item->id));
	}

	bool *has = strcmp(item->name, CACHE_DEBUG) == 0 ? &entry->has_debug : &entry->has_code;
	if (TAKE_LEAVING(*has, true))
		return NULL;
	buffer_printf(&name, ARCHIVE_CACHE);
	cache_entry_path(&name, entry->path, &item->id);
	buffer_printf(&name, "/%s", item->name);
	return add_member(pack, &name, item->fd);
}

/* debug may be NULL. */
static struct error *add_debug_file(struct pack *pack, const struct file *file,
				    const struct elf_file *debug)
{
	if (!debug)
		return NULL;
	return add_entry(pack,
			 &(struct cache_item){ file->path, debug->id, CACHE_DEBUG, debug->fd });
}

/* Takes fd. */
static struct error *add_debug_files(struct pack *pack, const struct file *file, int fd)
{
	AUTO(elf_file_free) struct elf_file *elf = elf_file_from_fd(fd);
	if (!elf || !elf->id.size)
		return NULL;

	struct elf_source source = { pack->locator, NULL, file };
	AUTO(elf_file_free) struct elf_file *debug = elf_file_open_debug(&source, elf);
	AUTO(elf_file_free) struct elf_file *shared = elf_file_open_shared(&source, debug ?: elf);

	return add_debug_file(pack, file, debug) ?: add_debug_file(pack, file, shared);
}

static struct error *add_file(struct pack *pack, const struct process *process,
			      const struct file *file)
{
	const char *kind = file->kind == FILE_KERNEL ? CACHE_KALLSYMS
			   : file->kind == FILE_VDSO ? CACHE_VDSO
						     : CACHE_ELF;
	AUTO_BUFFER struct buffer name = { 0 };
	AUTO_CLOSE int fd = -1;
	bool added;

	TRY(add_to(&pack->files_seen, file->index, &added));
	if (!added)
		return NULL;

	AUTO(error_free) struct error *absent = locator_open(pack->locator, process, file, &fd);
	if (absent) {
		log_at(pack->log, ++pack->counts->missing > MAX_WARNINGS ? LOG_DETAIL : LOG_WARNING,
		       "%s is left out: %s", file->path, absent->message);
		return NULL;
	}
	archive_name_unidentified(&name, file);
	TRY(file->id.size ? add_entry(pack, &(struct cache_item){ file->path, file->id, kind, fd })
			  : add_member(pack, &name, fd));
	return file->kind == FILE_KERNEL ? NULL : add_debug_files(pack, file, TAKE_FD(fd));
}

static struct error *add_jit_map(struct pack *pack, uint32_t pid)
{
	AUTO_BUFFER struct buffer name = { 0 };
	AUTO_CLOSE int fd = -1;
	bool added;

	TRY(add_to(&pack->jits_seen, pid, &added));
	if (added)
		error_free(locator_open_in_root(pack->locator, pid, perf_map_path(pid).text, &fd));
	if (fd < 0)
		return NULL;
	buffer_printf(&name, ARCHIVE_UNIDENTIFIED "%s", perf_map_path(pid).text);
	return add_member(pack, &name, fd);
}

static struct error *take_hit(struct pack *pack, uint32_t pid, unsigned cpumode, uint64_t address)
{
	struct process *process = machine_find_process(pack->machine, pid);
	const struct mapping *mapping =
		machine_find_mapping_of(pack->machine, process, pid, cpumode, address);

	if (cpumode == PERF_RECORD_MISC_KERNEL) /* its list names modules and BPF programs too */
		return pack->kernel ? add_file(pack, NULL, pack->kernel) : NULL;
	if (!mapping || mapping->file->kind == FILE_ANONYMOUS)
		return pack->jit_maps_are_notes ? NULL : add_jit_map(pack, pid);
	return add_file(pack, process, mapping->file);
}

static struct error *on_sample(struct pack *pack, const struct record *rec)
{
	struct sample sample;
	struct chain_walk walk = { .sample = &sample, .cpumode = record_cpumode(rec) };

	TRY(sample_parse(rec, &sample));
	TRY(take_hit(pack, sample.who.pid, walk.cpumode, sample.ip));
	while (chain_walk_next(&walk))
		TRY(take_hit(pack, sample.who.pid, walk.cpumode, walk.address));
	return NULL;
}

static struct error *on_kernel_mmap(struct pack *pack, const struct record *rec)
{
	struct mmap_fields fields;
	struct file *file;

	TRY(mmap_parse(rec, &fields));
	TRY(machine_intern_file(pack->machine, &fields, &file));
	if (file->kind == FILE_KERNEL)
		pack->kernel = file;
	return NULL;
}

static struct error *pack_record(struct tool *self, const struct record *rec)
{
	struct pack *pack = container_of(self, struct pack, tool);
	struct note note;

	if (rec->type == PERF_RECORD_SAMPLE)
		return rec->event ? on_sample(pack, rec) : NULL;
	if ((rec->type == PERF_RECORD_MMAP || rec->type == PERF_RECORD_MMAP2) &&
	    record_cpumode(rec) == PERF_RECORD_MISC_KERNEL)
		return on_kernel_mmap(pack, rec);
	if (note_parse(rec, &note) && note.kind == NOTE_BEGIN)
		pack->jit_maps_are_notes = true;
	return NULL;
}

static struct error *pack_finish(UNUSED struct tool *self)
{
	return NULL;
}

static void pack_destroy(struct tool *self)
{
	struct pack *pack = container_of(self, struct pack, tool);

	table_release(&pack->files_seen);
	table_release(&pack->jits_seen);
	table_release(&pack->entries);
	free(pack);
}

struct error *pack_sink_new(struct machine *machine, struct locator *locator,
			    struct archive_writer *writer, const struct log *log,
			    struct pack_counts *counts, struct tool **out)
{
	struct pack *pack = malloc(sizeof(*pack));

	if (!pack)
		return error_no_memory();
	*pack = (struct pack){ .tool = { pack_record, pack_finish, pack_destroy, NULL },
			       .machine = machine,
			       .locator = locator,
			       .writer = writer,
			       .log = log,
			       .counts = counts };
	*out = &pack->tool;
	return NULL;
}
