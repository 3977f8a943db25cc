/*
 * What a map has gained is read now and then while its process is sampled, and when that ends. No
 * map is kept open, since that would stop the command from unmounting its /tmp. Only the names of
 * addresses that samples have are written, each as a line of its own: a map can have 35 MB.
 */
#include "tool/jit_maps.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/units.h"
#include "locate/pins.h"
#include "objfile/perf_map.h"
#include "perfdata/offcpu.h"

#define LOOK_INTERVAL_NS (100 * NS_PER_MS)
#define TAIL_SIZE 64
#define MAX_NAME_SIZE 4096

/* A forked child runs its parent's code, and may outlive it. */
struct shared_map {
	struct perf_map map;
	struct shared_map *inherited;
	size_t users;
};

struct sampled_address {
	uint64_t version; /* of the map, when it was last looked up */
	char *name;	  /* as last written; NULL while the map has none */
};

/* A process that has executable memory of no file. */
struct jit {
	uint32_t pid;
	uint64_t image;
	struct process_facts facts;
	uint64_t copied, next_look;
	uint8_t tail[TAIL_SIZE]; /* the last bytes that were copied */
	struct shared_map *names;
	uint64_t version;
	struct table sampled; /* by address */
};

struct jit_maps {
	struct tool tool;
	struct machine *machine;
	struct locator *locator;
	const struct event *event;
	uint64_t time;
	struct table jits; /* by pid */
	struct buffer line;
	uint8_t lines[NOTE_MAX_LINES_SIZE];
};

static void forget_addresses(struct jit *jit)
{
	TABLE_FOR_EACH(struct sampled_address, sampled, &jit->sampled)
		free(sampled->name);
	table_release(&jit->sampled);
}

static void remove_jit(struct jit_maps *maps, struct jit *jit)
{
	for (struct shared_map *names = jit->names; names && --names->users == 0;) {
		AUTO_FREE struct shared_map *unused = TAKE_LEAVING(names, names->inherited);

		perf_map_release(&unused->map);
	}
	forget_addresses(jit);
	table_remove(&maps->jits, jit);
}

static struct error *write_name(struct jit_maps *maps, struct jit *jit,
				struct sampled_address *sampled)
{
	uint64_t address = *(const uint64_t *)table_key(sampled, NULL);
	struct note note = { .kind = NOTE_JIT_MAP, .time = maps->time };
	const char *name = NULL;

	if (TAKE_LEAVING(sampled->version, jit->version) == jit->version)
		return NULL;
	for (struct shared_map *names = jit->names; names && !name; names = names->inherited)
		name = perf_map_find(&names->map, address)
			       ?: perf_map_find(&names->map, address + 1);
	if (!name || (sampled->name && strncmp(name, sampled->name, MAX_NAME_SIZE) == 0))
		return NULL;
	free(sampled->name);
	if (!(sampled->name = strndup(name, MAX_NAME_SIZE)))
		return error_no_memory();

	/* For both ways to look an address up: as it is, and as a return address. */
	buffer_clear(&maps->line);
	buffer_printf(&maps->line, "%" PRIx64 " 2 %s\n", address, sampled->name);
	TRY(buffer_check(&maps->line));
	note.jit_map.pid = jit->pid;
	note.jit_map.lines = (struct span){ maps->line.data, maps->line.size };
	return pass_note(maps->tool.delegate, maps->event, &note);
}

/* Anyone can write to /tmp, and an earlier process with this pid may have. */
static bool is_own_map(const struct jit *jit, int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && status.st_mtime >= jit->facts.started &&
	       (jit->facts.owner == UNKNOWN_OWNER || status.st_uid == jit->facts.owner ||
		status.st_uid == 0);
}

/* -1 where the process has none. */
static int open_map(struct jit_maps *maps, struct jit *jit)
{
	AUTO_CLOSE int fd = -1;
	AUTO(error_free)
	struct error *absent = locator_open_in_root(maps->locator, jit->pid,
						    perf_map_path(jit->facts.inner_pid).text, &fd);

	if (absent)
		return -1;
	if (!is_own_map(jit, fd))
		process_facts_read(jit->pid, &jit->facts); /* it may have become another user */
	return is_own_map(jit, fd) ? TAKE_FD(fd) : -1;
}

static bool read_tail(int fd, uint64_t end, uint8_t tail[TAIL_SIZE])
{
	size_t size = MIN(end, TAIL_SIZE);

	memset(tail, 0, TAIL_SIZE);
	return pread(fd, tail, size, (off_t)(end - size)) == (ssize_t)size;
}

static struct error *copy_lines(struct jit_maps *maps, struct jit *jit, int fd)
{
	while (jit->copied < PERF_MAP_MAX_SIZE) {
		ssize_t size = pread(fd, maps->lines, sizeof(maps->lines), (off_t)jit->copied);
		const uint8_t *end = size > 0 ? memrchr(maps->lines, '\n', (size_t)size) : NULL;

		if (!end && size < (ssize_t)sizeof(maps->lines))
			break;
		if (!end) { /* a line too long for a note */
			jit->copied += (uint64_t)size;
			continue;
		}

		struct span lines = { maps->lines, (uint64_t)(end + 1 - maps->lines) };
		jit->copied += lines.size;
		jit->version++;
		TRY(perf_map_add(&jit->names->map, lines));
	}
	return NULL;
}

static struct error *catch_up(struct jit_maps *maps, struct jit *jit)
{
	AUTO_CLOSE int fd = open_map(maps, jit);
	uint8_t tail[TAIL_SIZE];

	jit->next_look = maps->time + LOOK_INTERVAL_NS;
	if (fd < 0)
		return NULL;
	/* The JVM writes its map anew each time that it is asked to. */
	if (!read_tail(fd, jit->copied, tail) || memcmp(tail, jit->tail, TAIL_SIZE) != 0) {
		jit->copied = 0;
		perf_map_release(&jit->names->map);
	}
	TRY(copy_lines(maps, jit, fd));
	read_tail(fd, jit->copied, jit->tail);
	TABLE_FOR_EACH(struct sampled_address, sampled, &jit->sampled)
		if (!sampled->name)
			TRY(write_name(maps, jit, sampled));
	return NULL;
}

/* Forgets one that has since called exec, or whose pid is now another's. */
static struct jit *find_jit(struct jit_maps *maps, uint32_t pid)
{
	struct jit *jit = table_find(&maps->jits, &pid, sizeof(pid));
	const struct process *process = jit ? machine_find_process(maps->machine, pid) : NULL;

	if (!jit || (process && process->image == jit->image))
		return jit;
	remove_jit(maps, jit);
	return NULL;
}

static struct error *watch(struct jit_maps *maps, uint32_t pid, struct shared_map *inherited)
{
	const struct process *process = machine_find_process(maps->machine, pid);
	if (!process || find_jit(maps, pid))
		return NULL;

	struct jit *jit = table_intern(&maps->jits, &pid, sizeof(pid), sizeof(*jit), NULL);
	if (!jit)
		return error_no_memory();
	*jit = (struct jit){ .pid = pid, .image = process->image, .version = 1 };
	if (!(jit->names = malloc(sizeof(*jit->names)))) {
		remove_jit(maps, jit);
		return error_no_memory();
	}
	*jit->names = (struct shared_map){ .inherited = inherited, .users = 1 };
	if (inherited)
		inherited->users++;
	if (!process_facts_read(pid, &jit->facts) &&
	    !pins_process_facts(locator_pins(maps->locator), pid, &jit->facts))
		jit->facts = process_facts_assume(pid, maps->time);
	return NULL;
}

static struct error *on_mmap(struct jit_maps *maps, const struct record *rec)
{
	struct mmap_fields mmap;

	TRY(mmap_parse(rec, &mmap));
	if (mmap.cpumode != PERF_RECORD_MISC_USER || !(mmap.prot & PROT_EXEC) ||
	    file_kind_of(&mmap) != FILE_ANONYMOUS || strcmp(mmap.path, "[vsyscall]") == 0)
		return NULL;
	return watch(maps, mmap.pid, NULL);
}

static struct error *on_task(struct jit_maps *maps, const struct record *rec)
{
	struct task_fields task;
	struct jit *jit;

	TRY(task_parse(rec, &task));
	if (task.pid != task.tid)
		return NULL;
	if (rec->type == PERF_RECORD_FORK) {
		/* The child of a JIT that writes a map may write one of its own. */
		jit = task.made_up ? NULL : find_jit(maps, task.parent_pid);
		if (jit && maps->time >= jit->next_look)
			TRY(catch_up(maps, jit));
		return jit && (jit->copied || jit->names->inherited)
			       ? watch(maps, task.pid, jit->names)
			       : NULL;
	}
	jit = find_jit(maps, task.pid);
	if (jit) {
		TRY(catch_up(maps, jit));
		remove_jit(maps, jit);
	}
	return NULL;
}

static struct error *on_sample(struct jit_maps *maps, const struct record *rec)
{
	struct sample sample;
	struct sample_id who;
	struct jit *jit = record_sample_id(rec, &who) ? find_jit(maps, who.pid) : NULL;

	if (!jit)
		return NULL;
	if (maps->time >= jit->next_look)
		TRY(catch_up(maps, jit));
	TRY(sample_parse(rec, &sample));

	struct process *process = machine_find_process(maps->machine, who.pid);
	for (size_t i = 0; i < sample_depth(&sample); i++) {
		uint64_t address = sample_frame(&sample, i) - 1;
		const struct mapping *mapping = machine_find_mapping(
			maps->machine, process, PERF_RECORD_MISC_USER, address);

		if (!mapping || mapping->file->kind != FILE_ANONYMOUS)
			continue;

		struct sampled_address *sampled = table_intern(
			&jit->sampled, &address, sizeof(address), sizeof(*sampled), NULL);
		if (!sampled)
			return error_no_memory();
		TRY(write_name(maps, jit, sampled));
	}
	return NULL;
}

static struct error *catch_up_all(struct jit_maps *maps)
{
	TABLE_FOR_EACH(struct jit, jit, &maps->jits)
		if (find_jit(maps, jit->pid) && table_count(&jit->sampled))
			TRY(catch_up(maps, jit));
	return NULL;
}

static struct error *jit_maps_record(struct tool *self, const struct record *rec)
{
	struct jit_maps *maps = container_of(self, struct jit_maps, tool);
	bool any = table_count(&maps->jits);

	maps->time = MAX(maps->time, rec->time);
	if (!maps->event)
		maps->event = rec->event;
	if (!maps->event)
		return tool_pass(self, rec);
	if (rec->type == RECORD_FORGET)
		TABLE_FOR_EACH(struct jit, jit, &maps->jits)
			forget_addresses(jit);
	if (rec->type == RECORD_CHECKPOINT)
		TRY(catch_up_all(maps));
	if (rec->type == PERF_RECORD_MMAP || rec->type == PERF_RECORD_MMAP2)
		TRY(on_mmap(maps, rec));
	else if (any && (rec->type == PERF_RECORD_FORK || rec->type == PERF_RECORD_EXIT))
		TRY(on_task(maps, rec));
	else if (any && rec->type == PERF_RECORD_SAMPLE)
		TRY(on_sample(maps, rec));
	return tool_pass(self, rec);
}

static struct error *jit_maps_finish(struct tool *self)
{
	TRY(catch_up_all(container_of(self, struct jit_maps, tool)));
	return tool_finish_delegate(self);
}

static void jit_maps_destroy(struct tool *self)
{
	struct jit_maps *maps = container_of(self, struct jit_maps, tool);

	tool_destroy(self->delegate);
	TABLE_FOR_EACH(struct jit, jit, &maps->jits)
		remove_jit(maps, jit);
	buffer_release(&maps->line);
	free(maps);
}

struct error *jit_maps_tool_push(struct tool **chain, struct machine *machine,
				 struct locator *locator)
{
	struct jit_maps *maps = calloc(1, sizeof(*maps));

	if (!maps)
		return error_no_memory();
	maps->tool = (struct tool){ jit_maps_record, jit_maps_finish, jit_maps_destroy, NULL };
	maps->machine = machine;
	maps->locator = locator;
	tool_push(chain, &maps->tool);
	return NULL;
}
