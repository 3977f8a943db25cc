/*
 * A map is opened as early as it exists, since its directory may go with its process. What has been
 * added to it is copied just before a sample that may need it, and when the process ends.
 */
#include "tool/jit_maps.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/units.h"
#include "perfdata/offcpu.h"
#include "symbols/perf_map.h"
#include "symbols/process_facts.h"

#define MAX_OPEN_MAPS 64
/* Most JITs write no map. One that is missing is sought again after this long. */
#define SEEK_INTERVAL_NS (100 * NS_PER_MS)

/* A process that has executable memory of no file. */
struct jit {
	uint32_t pid;
	uint64_t image;
	struct process_facts facts;
	int fd;
	uint64_t copied, next_seek;
};

struct jit_maps {
	struct tool tool;
	struct machine *machine;
	struct locator *locator;
	const struct event *event;
	uint64_t time;
	struct table jits; /* by pid */
	size_t open_count;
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

static void seek_map(struct jit_maps *maps, struct jit *jit)
{
	AUTO_CLOSE int fd = -1;
	AUTO(error_free)
	struct error *absent = locator_open_in_root(maps->locator, jit->pid,
						    perf_map_path(jit->facts.inner_pid).text, &fd);

	if (absent)
		return;
	if (!is_own_map(jit, fd))
		process_facts_read(jit->pid, &jit->facts); /* it may have become another user */
	if (is_own_map(jit, fd)) {
		jit->fd = TAKE_FD(fd);
		maps->open_count++;
	}
}

static void close_map(struct jit_maps *maps, struct jit *jit)
{
	if (jit->fd >= 0)
		maps->open_count--;
	fd_close(&jit->fd);
}

static struct error *copy_new_lines(struct jit_maps *maps, struct jit *jit)
{
	while (jit->fd >= 0 && jit->copied < PERF_MAP_MAX_SIZE) {
		ssize_t size = pread(jit->fd, maps->lines, sizeof(maps->lines), (off_t)jit->copied);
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
	if (maps->open_count > MAX_OPEN_MAPS)
		close_map(maps, jit);
	return NULL;
}

static struct error *catch_up(struct jit_maps *maps, struct jit *jit)
{
	if (jit->fd < 0 && maps->time >= jit->next_seek) {
		seek_map(maps, jit);
		jit->next_seek = maps->time + SEEK_INTERVAL_NS;
	}
	return copy_new_lines(maps, jit);
}

/* The JVM can write its map at its exit, or when it is asked to: anew each time. */
static struct error *copy_last_lines(struct jit_maps *maps, struct jit *jit)
{
	struct stat status;

	if (jit->fd >= 0 && fstat(jit->fd, &status) == 0 && (uint64_t)status.st_size < jit->copied)
		jit->copied = 0;
	jit->next_seek = 0;
	return catch_up(maps, jit);
}

static void forget(struct jit_maps *maps, struct jit *jit)
{
	close_map(maps, jit);
	table_remove(&maps->jits, jit);
}

/* Forgets one that has since called exec, or whose pid is now another's. */
static struct jit *find_jit(struct jit_maps *maps, uint32_t pid)
{
	struct jit *jit = table_find(&maps->jits, &pid, sizeof(pid));
	const struct process *process = jit ? machine_find_process(maps->machine, pid) : NULL;

	if (!jit || (process && process->image == jit->image))
		return jit;
	forget(maps, jit);
	return NULL;
}

static struct error *watch(struct jit_maps *maps, uint32_t pid, struct jit **out)
{
	const struct process *process = machine_find_process(maps->machine, pid);

	*out = find_jit(maps, pid);
	if (*out || !process)
		return NULL;
	*out = table_intern(&maps->jits, &pid, sizeof(pid), sizeof(**out), NULL);
	if (!*out)
		return error_no_memory();
	**out = (struct jit){ .pid = pid, .image = process->image, .fd = -1 };
	if (!process_facts_read(pid, &(*out)->facts) &&
	    !locator_process_facts(maps->locator, pid, &(*out)->facts))
		(*out)->facts = process_facts_assume(pid, maps->time);
	return NULL;
}

static struct error *on_mmap(struct jit_maps *maps, const struct record *rec)
{
	struct mmap_fields mmap;
	struct jit *jit;

	TRY(mmap_parse(rec, &mmap));
	if (mmap.cpumode != PERF_RECORD_MISC_USER || !(mmap.prot & PROT_EXEC) ||
	    file_kind_of(&mmap) != FILE_ANONYMOUS || strcmp(mmap.path, "[vsyscall]") == 0)
		return NULL;
	TRY(watch(maps, mmap.pid, &jit));
	if (jit && jit->fd < 0 && maps->open_count < MAX_OPEN_MAPS)
		seek_map(maps, jit);
	return NULL;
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
		return jit && jit->fd >= 0 ? watch(maps, task.pid, &jit) : NULL;
	}
	jit = find_jit(maps, task.pid);
	if (jit) {
		TRY(copy_last_lines(maps, jit));
		forget(maps, jit);
	}
	return NULL;
}

static struct error *on_sample(struct jit_maps *maps, const struct record *rec)
{
	struct sample_id who;
	struct jit *jit = record_sample_id(rec, &who) ? find_jit(maps, who.pid) : NULL;

	return jit ? catch_up(maps, jit) : NULL;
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
			TRY(copy_last_lines(maps, jit));
	return tool_finish_delegate(self);
}

static void jit_maps_destroy(struct tool *self)
{
	struct jit_maps *maps = container_of(self, struct jit_maps, tool);

	tool_destroy(self->delegate);
	TABLE_FOR_EACH(struct jit, jit, &maps->jits)
		forget(maps, jit);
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
