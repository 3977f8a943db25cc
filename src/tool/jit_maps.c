/*
 * What a map has gained is copied now and then while its process is sampled, and when that ends. No
 * map is kept open, since that would stop the command from unmounting its /tmp.
 */
#include "tool/jit_maps.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/units.h"
#include "locate/process_facts.h"
#include "objfile/perf_map.h"
#include "perfdata/offcpu.h"

#define LOOK_INTERVAL_NS (100 * NS_PER_MS)
#define TAIL_SIZE 64

/* A process that has executable memory of no file. */
struct jit {
	uint32_t pid;
	uint64_t image;
	struct process_facts facts;
	uint64_t copied, next_look;
	uint8_t tail[TAIL_SIZE]; /* the last bytes that were copied */
};

struct jit_maps {
	struct tool tool;
	struct machine *machine;
	struct locator *locator;
	const struct event *event;
	uint64_t time;
	struct table jits; /* by pid */
	struct buffer scratch;
	uint8_t lines[NOTE_MAX_LINES_SIZE];
};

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

		struct note note = { .kind = NOTE_JIT_MAP, .time = maps->time };
		struct record rec;
		note.jit_map.pid = jit->pid;
		note.jit_map.lines =
			(struct span){ maps->lines, (uint64_t)(end + 1 - maps->lines) };
		jit->copied += note.jit_map.lines.size;
		TRY(note_build(&maps->scratch, maps->event, &note, &rec));
		TRY(tool_pass(&maps->tool, &rec));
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
	if (!read_tail(fd, jit->copied, tail) || memcmp(tail, jit->tail, TAIL_SIZE) != 0)
		jit->copied = 0;
	TRY(copy_lines(maps, jit, fd));
	read_tail(fd, jit->copied, jit->tail);
	return NULL;
}

/* Forgets one that has since called exec, or whose pid is now another's. */
static struct jit *find_jit(struct jit_maps *maps, uint32_t pid)
{
	struct jit *jit = table_find(&maps->jits, &pid, sizeof(pid));
	const struct process *process = jit ? machine_find_process(maps->machine, pid) : NULL;

	if (!jit || (process && process->image == jit->image))
		return jit;
	table_remove(&maps->jits, jit);
	return NULL;
}

static struct error *watch(struct jit_maps *maps, uint32_t pid)
{
	const struct process *process = machine_find_process(maps->machine, pid);
	if (!process || find_jit(maps, pid))
		return NULL;

	struct jit *jit = table_intern(&maps->jits, &pid, sizeof(pid), sizeof(*jit), NULL);
	if (!jit)
		return error_no_memory();
	*jit = (struct jit){ .pid = pid, .image = process->image };
	if (!process_facts_read(pid, &jit->facts) &&
	    !locator_process_facts(maps->locator, pid, &jit->facts))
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
	return watch(maps, mmap.pid);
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
		return jit && jit->copied ? watch(maps, task.pid) : NULL;
	}
	jit = find_jit(maps, task.pid);
	if (jit) {
		TRY(catch_up(maps, jit));
		table_remove(&maps->jits, jit);
	}
	return NULL;
}

static struct error *on_sample(struct jit_maps *maps, const struct record *rec)
{
	struct sample_id who;
	struct jit *jit = record_sample_id(rec, &who) ? find_jit(maps, who.pid) : NULL;

	return jit && maps->time >= jit->next_look ? catch_up(maps, jit) : NULL;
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
	struct jit_maps *maps = container_of(self, struct jit_maps, tool);

	TABLE_FOR_EACH(struct jit, jit, &maps->jits)
		if (find_jit(maps, jit->pid))
			TRY(catch_up(maps, jit));
	return tool_finish_delegate(self);
}

static void jit_maps_destroy(struct tool *self)
{
	struct jit_maps *maps = container_of(self, struct jit_maps, tool);

	tool_destroy(self->delegate);
	table_release(&maps->jits);
	buffer_release(&maps->scratch);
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
