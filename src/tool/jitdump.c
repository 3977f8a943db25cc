/* Once a dump has been mapped, it is merged in by its times. */
#include "tool/jitdump.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <time.h>

#include "base/copy.h"
#include "base/text.h"
#include "locate/cache.h"
#include "objfile/jit_elf.h"

struct dump {
	uint32_t pid;
	char *path;
	const struct event *event;
	struct sample_id who;
	struct jitdump_file file;
	struct jit_function next;
	bool has_next, ended;
	struct table known; /* the indexes of the functions so far */
};

struct jitdump {
	struct tool tool;
	struct locator *locator;
	const struct log *log;
	struct table dumps; /* by pid */
	uint64_t next_time; /* of the earliest function that is yet to be mapped */
	uint64_t dump_count, function_count;
	struct buffer elf, path, scratch;
};

bool jitdump_is_path(const char *path)
{
	const char *name = strrchr(path, '/');
	size_t length = file_path_length(path);

	return name && starts_with(name, "/jit-") && name[5] >= '0' && name[5] <= '9' &&
	       starts_with(path + length - 5, ".dump");
}

static void forget(struct jitdump *jit, struct dump *dump)
{
	jitdump_file_release(&dump->file);
	table_release(&dump->known);
	free(dump->path);
	table_remove(&jit->dumps, dump);
}

/* A bad dump costs only the names that it would have given. Takes err. */
static void give_up(struct jitdump *jit, struct dump *dump, struct error *err)
{
	log_warning(jit->log, "%s: %s; JIT code of process %u will lack names", dump->path,
		    err->message, dump->pid);
	error_free(err);
	dump->ended = true;
}

static void read_ahead(struct jitdump *jit, struct dump *dump)
{
	if (!dump->has_next && !dump->ended) {
		struct error *err = jitdump_file_next(&dump->file, &dump->next, &dump->has_next);

		if (err)
			give_up(jit, dump, err);
	}
	if (dump->has_next)
		jit->next_time = MIN(jit->next_time, dump->next.time);
}

static struct error *store_function(struct jitdump *jit, struct dump *dump, const char *path,
				    struct build_id *id)
{
	struct cache *cache = locator_cache(jit->locator);
	AUTO_CLOSE int fd = -1;

	if (!cache)
		return error_new("--jit keeps each function in the build-id cache, which is off");
	TRY(jit_elf_build(&dump->next, dump->file.elf_machine, dump->file.swap, &jit->elf, id));
	if (cache_has(cache, id, jit->elf.size))
		return NULL;
	TRY(memory_file_new(jit->elf.data, jit->elf.size, &fd));
	return cache_store(cache, &(struct cache_item){ path, *id, CACHE_ELF, fd });
}

static struct error *announce_file(struct jitdump *jit, struct dump *dump, const char *path)
{
	struct build_id_entry entry = { .machine_pid = HOST_MACHINE_PID,
					.cpumode = PERF_RECORD_MISC_USER,
					.path = path };
	struct record rec;

	if (!table_intern(&dump->known, &dump->next.index, sizeof(dump->next.index), 0, NULL))
		return error_no_memory();
	TRY(store_function(jit, dump, path, &entry.id));
	TRY(build_id_entry_build(&jit->scratch, dump->event->swap, &entry, &rec));
	jit->function_count++;
	return tool_pass(&jit->tool, &rec);
}

static struct error *map_function(struct jitdump *jit, struct dump *dump)
{
	const struct jit_function *function = &dump->next;

	if (!function->size || (function->moved && !table_find(&dump->known, &function->index,
							       sizeof(function->index))))
		return NULL;
	buffer_clear(&jit->path);
	buffer_printf(&jit->path, "%.*s/jitted-%u-%" PRIu64 ".so",
		      (int)(strrchr(dump->path, '/') - dump->path), dump->path, dump->pid,
		      function->index);

	struct mmap_fields mmap = { .pid = dump->pid,
				    .tid = dump->pid,
				    .start = function->address,
				    .size = function->size,
				    .file_offset = JIT_ELF_CODE_OFFSET,
				    .prot = PROT_READ | PROT_EXEC,
				    .flags = MAP_PRIVATE,
				    .cpumode = PERF_RECORD_MISC_USER,
				    .path = buffer_string(&jit->path) };
	struct record rec;

	TRY(buffer_check(&jit->path));
	if (!function->moved)
		TRY(announce_file(jit, dump, mmap.path));
	dump->who.time = MAX(dump->who.time, function->time);
	TRY(mmap_build(&jit->scratch, dump->event, PERF_RECORD_MMAP2, &mmap, &dump->who, &rec));
	return tool_pass(&jit->tool, &rec);
}

static struct error *map_functions_until(struct jitdump *jit, uint64_t time)
{
	while (jit->next_time <= time && jit->next_time != UINT64_MAX) {
		uint64_t earliest = TAKE_LEAVING(jit->next_time, UINT64_MAX);

		TABLE_FOR_EACH(struct dump, dump, &jit->dumps) {
			if (dump->has_next && dump->next.time == earliest) {
				TRY(map_function(jit, dump));
				dump->has_next = false;
			}
			read_ahead(jit, dump);
		}
	}
	return NULL;
}

static struct error *add_dump(struct jitdump *jit, const struct record *rec,
			      const struct mmap_fields *mmap)
{
	if (!rec->event || !rec->time || !rec->event->attr.use_clockid ||
	    rec->event->attr.clockid != CLOCK_MONOTONIC)
		return error_new("--jit needs a recording with the times that JITs use; "
				 "record it with `perf record -k mono`");

	struct dump *dump =
		table_intern(&jit->dumps, &mmap->pid, sizeof(mmap->pid), sizeof(*dump), NULL);
	if (!dump)
		return error_no_memory();
	*dump = (struct dump){ .pid = mmap->pid, .event = rec->event, .file.fd = -1 };
	dump->path = strndup(mmap->path, file_path_length(mmap->path));
	if (!dump->path)
		return error_no_memory();
	record_sample_id(rec, &dump->who);
	jit->dump_count++;

	int fd = -1;
	struct error *err = locator_open_in_root(jit->locator, dump->pid, dump->path, &fd)
				    ?: jitdump_file_open(fd, &dump->file);
	if (err)
		give_up(jit, dump, err);
	read_ahead(jit, dump);
	return NULL;
}

static struct dump *find_dump(struct jitdump *jit, uint32_t pid)
{
	return table_find(&jit->dumps, &pid, sizeof(pid));
}

static struct error *on_mmap(struct jitdump *jit, const struct record *rec)
{
	struct mmap_fields mmap;
	TRY(mmap_parse(rec, &mmap));

	const struct dump *dump = find_dump(jit, mmap.pid);
	if (!dump && mmap.cpumode == PERF_RECORD_MISC_USER && jitdump_is_path(mmap.path))
		TRY(add_dump(jit, rec, &mmap));
	/* A JIT changes the protection of its pages often, and each time would hide our files. */
	if (dump && table_count(&dump->known) && (mmap.prot & PROT_EXEC) &&
	    file_kind_of(&mmap) == FILE_ANONYMOUS)
		return NULL;
	return tool_pass(&jit->tool, rec);
}

/* The process has ended, or its pid is another program's. */
static struct error *find_ending(const struct record *rec, uint32_t *pid)
{
	struct task_fields task;
	struct comm_fields comm;

	*pid = 0;
	if (rec->type == PERF_RECORD_EXIT) {
		TRY(task_parse(rec, &task));
		*pid = task.pid == task.tid ? task.pid : 0;
	} else if (rec->type == PERF_RECORD_COMM) {
		TRY(comm_parse(rec, &comm));
		*pid = comm.exec ? comm.pid : 0;
	}
	return NULL;
}

static struct error *jitdump_record(struct tool *self, const struct record *rec)
{
	struct jitdump *jit = container_of(self, struct jitdump, tool);
	uint32_t ended;

	if (rec->time)
		TRY(map_functions_until(jit, rec->time));
	if (rec->type == PERF_RECORD_MMAP || rec->type == PERF_RECORD_MMAP2)
		return on_mmap(jit, rec);
	if (rec->type == RECORD_FINISHED_ROUND) /* in a pipe, the dumps are still growing */
		TABLE_FOR_EACH(struct dump, dump, &jit->dumps)
			read_ahead(jit, dump);
	TRY(find_ending(rec, &ended));
	if (ended && find_dump(jit, ended))
		forget(jit, find_dump(jit, ended));
	return tool_pass(self, rec);
}

static struct error *jitdump_finish(struct tool *self)
{
	struct jitdump *jit = container_of(self, struct jitdump, tool);

	if (jit->dump_count)
		log_notice(jit->log, "mapped %" PRIu64 " JIT-compiled functions",
			   jit->function_count);
	else
		log_warning(jit->log, "no process of the recording wrote a jitdump file; "
				      "Node writes one with --perf-prof");
	return tool_finish_delegate(self);
}

static void jitdump_destroy(struct tool *self)
{
	struct jitdump *jit = container_of(self, struct jitdump, tool);

	tool_destroy(self->delegate);
	TABLE_FOR_EACH(struct dump, dump, &jit->dumps)
		forget(jit, dump);
	buffer_release(&jit->elf);
	buffer_release(&jit->path);
	buffer_release(&jit->scratch);
	free(jit);
}

struct error *jitdump_tool_push(struct tool **chain, struct locator *locator, const struct log *log)
{
	struct jitdump *jit = malloc(sizeof(*jit));

	if (!jit)
		return error_no_memory();
	*jit = (struct jitdump){
		.tool = { jitdump_record, jitdump_finish, jitdump_destroy, NULL },
		.locator = locator,
		.log = log,
		.next_time = UINT64_MAX,
	};
	tool_push(chain, &jit->tool);
	return NULL;
}
