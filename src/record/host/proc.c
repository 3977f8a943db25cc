#include "record/host/proc.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "base/io.h"
#include "base/proc_path.h"
#include "base/text.h"
#include "base/units.h"
#include "locate/errands.h"

#define MAX_FILE_SIZE (256 * MIB)

/* Gives the length of as much as fits with a terminator, or -1. */
static ssize_t read_start(const char *path, char *text, size_t size)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);

	text[MAX(length, 0)] = '\0';
	return length;
}

static const char *status_field(const char *status, const char *label)
{
	const char *found = strstr(status, label);

	return found ? found + strlen(label) : "";
}

bool proc_read_task(uint32_t tid, struct proc_task *out)
{
	char status[4096];

	if (read_start(proc_path(tid, "status").text, status, sizeof(status)) <= 0)
		return false;

	char state = *status_field(status, "\nState:\t");
	out->pid = strtoul(status_field(status, "\nTgid:\t"), NULL, 10);
	out->parent_pid = strtoul(status_field(status, "\nPPid:\t"), NULL, 10);
	out->thread_ended = state == 'Z' || state == 'X';
	out->process_ended =
		out->thread_ended && strtoul(status_field(status, "\nThreads:\t"), NULL, 10) <= 1;
	return out->pid;
}

bool proc_is_gone(uint32_t tid)
{
	return access(proc_path(tid, "").text, F_OK) < 0 && (errno == ENOENT || errno == ESRCH);
}

bool proc_read_comm(uint32_t tid, char comm[static 17])
{
	ssize_t length = read_start(proc_path(tid, "comm").text, comm, 17);

	/* The last byte is a newline, or the 16th of a kernel worker's long name. */
	if (length > 0)
		comm[length - 1] = '\0';
	return length > 0;
}

/* Other failures mean that the task is gone, or is not ours to see. */
static struct error *unless_gone(const char *path)
{
	bool our_fault = errno == EMFILE || errno == ENFILE || errno == ENOMEM;

	return our_fault ? error_os(errno, "cannot open %s", path) : NULL;
}

static struct error *list_numbers(const char *path, id_list *ids)
{
	AUTO(closedir) DIR *directory = opendir(path);
	if (!directory)
		return unless_gone(path);

	for (const struct dirent *entry; (entry = readdir(directory));) {
		uint32_t id = strtoul(entry->d_name, NULL, 10);

		if (id && !ARRAY_PUSH(*ids, id))
			return error_no_memory();
	}
	return NULL;
}

struct error *proc_list_processes(id_list *pids)
{
	return list_numbers("/proc", pids);
}

struct error *proc_list_threads(uint32_t pid, id_list *tids)
{
	return list_numbers(proc_path(pid, "task").text, tids);
}

/* The kernel writes a newline in a path as \012. */
static void restore_newlines(char *path)
{
	for (char *escape; (escape = strstr(path, "\\012")); path = escape + 1) {
		*escape = '\n';
		memmove(escape + 1, escape + 4, strlen(escape + 4) + 1);
	}
}

static bool parse_mapping(char *line, struct mmap_fields *out)
{
	const char *access = strchr(line, ' ');
	uint64_t end;
	int path_at = 0;

	if (!access || strnlen(access, 5) < 5 || access[3] != 'x')
		return false;
	*out = (struct mmap_fields){ .cpumode = PERF_RECORD_MISC_USER };
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %x:%x %" SCNu64 " %n",
		   &out->start, &end, &out->file_offset, &out->inode.major, &out->inode.minor,
		   &out->inode.number, &path_at) < 6)
		return false;

	char *path = line + path_at;
	restore_newlines(path);
	out->size = end - out->start;
	out->prot = PROT_EXEC | (access[1] == 'r' ? PROT_READ : 0) |
		    (access[2] == 'w' ? PROT_WRITE : 0);
	out->flags = access[4] == 's' ? MAP_SHARED : MAP_PRIVATE;
	out->path = *path && !starts_with(path, "[anon:") ? path : "//anon";
	return strcmp(out->path, "[vsyscall]") != 0;
}

struct reading {
	struct errand errand;
	int fd;
	struct buffer text;
};

static void reading_run(struct errand *errand)
{
	struct reading *reading = container_of(errand, struct reading, errand);

	/* A task that exits meanwhile ends its file with an error. */
	error_free(read_to_end(reading->fd, MAX_FILE_SIZE, &reading->text));
}

static void reading_free(struct errand *errand)
{
	struct reading *reading = container_of(errand, struct reading, errand);

	fd_close(&reading->fd);
	buffer_release(&reading->text);
	free(reading);
}

struct error *proc_read(struct proc_reader *reader, uint32_t tid, const char *name,
			struct buffer *out)
{
	struct proc_path path = proc_path(tid, name);
	AUTO_CLOSE int fd = open(path.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return unless_gone(path.text);
	if (!reader->errands)
		TRY(errands_new(&reader->errands));

	struct reading *reading = malloc(sizeof(*reading));
	if (!reading)
		return error_no_memory();
	*reading = (struct reading){
		.errand = { .run = reading_run,
			    .free = reading_free,
			    .patience_ns = reader->patience_ns },
		.fd = TAKE_FD(fd),
	};
	errands_post(reader->errands, &reading->errand);
	if (errands_await(reader->errands, &reading->errand))
		*out = TAKE_LEAVING(reading->text, (struct buffer){ 0 });
	else
		reader->given_up++;
	errands_drop(reader->errands, &reading->errand);
	buffer_string(out);
	return buffer_check(out);
}

void proc_reader_rest(struct proc_reader *reader)
{
	errands_free(TAKE(reader->errands));
}

struct error *proc_visit_mappings(struct proc_reader *reader, uint32_t tid,
				  proc_mapping_visitor *visit, void *context)
{
	AUTO_BUFFER struct buffer maps = { 0 };
	struct mmap_fields mapping;

	TRY(proc_read(reader, tid, "maps", &maps));
	for (char *rest = (char *)maps.data, *line; maps.size && (line = strsep(&rest, "\n"));)
		if (parse_mapping(line, &mapping))
			TRY(visit(context, &mapping));
	return NULL;
}

bool proc_is_ours(void)
{
	char link[16] = "";

	return readlink("/proc/self", link, sizeof(link) - 1) > 0 &&
	       strtol(link, NULL, 10) == getpid();
}

int64_t proc_clock_offset_ns(void)
{
	int64_t seconds = 0, ns = 0;
	char text[256];

	if (read_start("/proc/self/timens_offsets", text, sizeof(text)) <= 0 ||
	    sscanf(text, "monotonic %" SCNd64 " %" SCNd64, &seconds, &ns) != 2)
		return 0;
	return seconds * (int64_t)NS_PER_S + ns;
}
