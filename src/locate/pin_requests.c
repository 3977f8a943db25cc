/* Gets the pins' work done on a thread that can be left behind, should a file system stall. */
#include <limits.h>
#include <sys/vfs.h>

#include "base/proc_path.h"
#include "base/units.h"
#include "locate/copied_code.h"
#include "locate/file_match.h"
#include "locate/pins_state.h"
#include "locate/remote_device.h"

/* After the header, pid, tid, address, size, offset, device and inode. */
#define MMAP2_GENERATION_OFFSET 56
#define LOCAL_PATIENCE_NS (20 * NS_PER_S)
#define REMOTE_PATIENCE_NS (1500 * NS_PER_MS)
/* A JIT may map code thousands of times a second, and what /proc says of it seldom changes. */
#define JIT_NOTE_INTERVAL_NS NS_PER_S
#define MAX_RECENT_JITS 1024
/* Code is copied early, before any JIT runs. */
#define MAX_COPIES 4

struct device {
	bool remote;
	atomic_bool busy; /* if a later request sees this, the earlier was left behind */
	uint32_t pid;	  /* of a process that has it mounted */
};

struct recent_jit {
	uint64_t noted_ns;
	uint64_t mappings;
};

enum work {
	WORK_NONE,
	WORK_CATCH,
	WORK_FIND_COPY, /* and then catch */
	WORK_PROBE,	/* only asks whether the server answers */
};

struct request {
	struct errand errand;
	STAILQ_ENTRY(request) link;
	struct pins *pins;
	uint32_t ticket;
	struct pin_attempt attempt;
	enum work work;
	char *copied_path; /* where the mapping turned out to be a file's */
	bool answered;
	uint64_t generation;
	char path[];
};

static uint64_t number_of(const struct inode_id *inode)
{
	return (uint64_t)inode->major << 32 | inode->minor;
}

static struct device *find_device(struct pins *pins, const struct inode_id *inode)
{
	LOCK_SCOPE(&pins->lock);
	return table_find(&pins->devices, &(uint64_t){ number_of(inode) }, sizeof(uint64_t));
}

static struct device *intern_device(struct pins *pins, const struct mmap_fields *mmap)
{
	struct device *device = find_device(pins, &mmap->inode);
	if (device)
		return device;

	bool remote = device_is_remote(mmap->pid, &mmap->inode), added;
	LOCK_SCOPE(&pins->lock);
	device = table_intern(&pins->devices, &(uint64_t){ number_of(&mmap->inode) },
			      sizeof(uint64_t), sizeof(*device), &added);
	if (device && added)
		*device = (struct device){ .remote = remote, .pid = mmap->pid };
	return device;
}

/* No cache answers statfs. */
static void probe(const struct device *device, const char *path)
{
	char in_root[sizeof(struct proc_path) + PATH_MAX];
	struct statfs unused;

	snprintf(in_root, sizeof(in_root), "%s%s", proc_path(device->pid, "root").text, path);
	if (statfs(in_root, &unused) < 0)
		statfs(path, &unused);
}

static void find_copy(struct request *request)
{
	struct mmap_fields mmap = request->attempt.mmap;
	char path[PATH_MAX];

	/* A process that faults on a stalled file holds up the readers of its mappings. */
	request->errand.patience_ns = REMOTE_PATIENCE_NS;
	if (copied_code_find(&mmap, path) && (mmap.path = request->copied_path = strdup(path)))
		request->attempt.mmap = mmap;
	request->errand.patience_ns = LOCAL_PATIENCE_NS;
}

static void run_request(struct errand *errand)
{
	struct request *request = container_of(errand, struct request, errand);
	struct pin_attempt *attempt = &request->attempt;
	struct pins *pins = request->pins;

	if (request->work == WORK_FIND_COPY)
		find_copy(request);

	struct device *device =
		attempt->mmap.inode.number ? intern_device(pins, &attempt->mmap) : NULL;

	attempt->remote = device && device->remote;

	/* One with no disk of its own, such as an overlay, may rest on one that has a server. */
	bool may_stall = device && (device->remote || !attempt->mmap.inode.major);
	if (may_stall && atomic_exchange(&device->busy, true))
		return;
	if (attempt->remote)
		errand->patience_ns = REMOTE_PATIENCE_NS;
	if (request->work != WORK_PROBE)
		request->generation = pins_catch(pins, attempt);
	else if (attempt->remote)
		probe(device, request->path);
	if (may_stall)
		device->busy = false;
	request->answered = true;
}

static void free_request(struct errand *errand)
{
	AUTO_FREE struct request *request = container_of(errand, struct request, errand);

	free(request->copied_path);
	pins_unshare(request->pins);
}

static struct request *request_new(struct pins *pins, const struct mmap_fields *mmap,
				   uint64_t time_ns)
{
	size_t path_size = strlen(mmap->path) + 1;
	struct request *request = malloc(sizeof(*request) + path_size);

	if (!request)
		return NULL;
	*request = (struct request){
		.errand = { .run = run_request,
			    .free = free_request,
			    .patience_ns = LOCAL_PATIENCE_NS },
		.pins = pins,
		.attempt = { .mmap = *mmap,
			     .time_ns = time_ns,
			     .patience_ns = &request->errand.patience_ns },
	};
	request->attempt.mmap.path = memcpy(request->path, mmap->path, path_size);
	pins->users++;
	return request;
}

static enum work work_for_jit(struct pins *pins, uint32_t pid)
{
	LOCK_SCOPE(&pins->lock);
	if (table_count(&pins->recent_jits) >= MAX_RECENT_JITS)
		table_remove(&pins->recent_jits, table_first(&pins->recent_jits));

	struct recent_jit *jit =
		table_intern(&pins->recent_jits, &pid, sizeof(pid), sizeof(*jit), NULL);
	bool early = !jit || jit->mappings++ < MAX_COPIES;
	uint64_t now_ns = monotonic_ns();

	if (!early && now_ns - jit->noted_ns < JIT_NOTE_INTERVAL_NS)
		return WORK_NONE;
	if (jit)
		jit->noted_ns = now_ns;
	return early ? WORK_FIND_COPY : WORK_CATCH;
}

static void forget_jit(struct pins *pins, uint32_t pid)
{
	LOCK_SCOPE(&pins->lock);
	struct recent_jit *jit = table_find(&pins->recent_jits, &pid, sizeof(pid));

	if (jit)
		table_remove(&pins->recent_jits, jit);
}

static enum work work_for(struct pins *pins, const struct mmap_fields *mmap, uint64_t time_ns)
{
	enum file_kind kind = file_kind_of(mmap);

	if (strcmp(mmap->path, "//anon") == 0)
		return work_for_jit(pins, mmap->pid);
	if (kind == FILE_VDSO) { /* each exec maps one */
		forget_jit(pins, mmap->pid);
		return pins_skip_root(pins, mmap->pid) ? WORK_NONE : WORK_CATCH;
	}
	if (kind == FILE_REGULAR)
		return pins_hold(pins, &mmap->inode, time_ns) ? WORK_NONE : WORK_CATCH;
	return kind == FILE_ANONYMOUS ? WORK_CATCH : WORK_NONE;
}

/* False for a record that has no inode. */
static bool parse_mapping(const void *record, struct mmap_fields *out)
{
	struct perf_event_header header;

	memcpy(&header, record, sizeof(header));
	if (header.type != PERF_RECORD_MMAP2 || header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		return false;

	struct record rec = {
		.type = header.type, .misc = header.misc, .size = header.size, .data = record
	};
	AUTO(error_free) struct error *err = mmap_parse(&rec, out);
	return !err;
}

static void set_generation(void *record, uint64_t generation)
{
	memcpy((uint8_t *)record + MMAP2_GENERATION_OFFSET, &generation, sizeof(generation));
}

static uint64_t enqueue(struct pins *pins, struct request *request)
{
	LOCK_SCOPE(&pins->lock);
	STAILQ_INSERT_TAIL(&pins->requests, request, link);
	request->ticket = ++pins->last_ticket ?: ++pins->last_ticket;
	return request->ticket;
}

void pins_take_record(struct pins *pins, void *record, uint64_t time_ns)
{
	struct mmap_fields mmap;
	enum work work = parse_mapping(record, &mmap) ? work_for(pins, &mmap, time_ns) : WORK_NONE;
	struct request *request = work ? request_new(pins, &mmap, time_ns) : NULL;

	if (!request)
		return;
	request->work = pins->errands ? work : WORK_CATCH;
	if (pins->errands) {
		set_generation(record, enqueue(pins, request) << GENERATION_BITS |
					       (uint32_t)mmap.inode.generation);
		errands_post(pins->errands, &request->errand);
		return;
	}
	run_request(&request->errand);
	set_generation(record, request->generation);
	free_request(&request->errand);
}

static struct request *dequeue(struct pins *pins)
{
	LOCK_SCOPE(&pins->lock);
	struct request *request = STAILQ_FIRST(&pins->requests);

	if (request)
		STAILQ_REMOVE_HEAD(&pins->requests, link);
	return request;
}

/* Those before it are of records that were dropped on the way. */
static struct request *find_request(struct pins *pins, uint64_t ticket)
{
	struct request *request;

	while ((request = dequeue(pins)) && request->ticket != ticket)
		errands_drop(pins->errands, &request->errand);
	return request;
}

struct error *pins_await_record(struct pins *pins, struct record *rec, struct buffer *scratch)
{
	struct mmap_fields mmap;
	struct sample_id who;

	if (rec->type != PERF_RECORD_MMAP2 || !parse_mapping(rec->data, &mmap) ||
	    !(mmap.inode.generation >> GENERATION_BITS))
		return NULL;

	struct request *request = find_request(pins, mmap.inode.generation >> GENERATION_BITS);
	mmap.inode.generation = (uint32_t)mmap.inode.generation;
	if (request && errands_await(pins->errands, &request->errand) && request->answered) {
		mmap = request->attempt.mmap;
		mmap.inode.generation = request->generation;
	}
	record_sample_id(rec, &who);

	struct error *err = mmap_build(scratch, rec->event, PERF_RECORD_MMAP2, &mmap, &who, rec);
	if (request)
		errands_drop(pins->errands, &request->errand);
	return err;
}

bool pins_can_reach(struct pins *pins, uint32_t pid, const struct file *file)
{
	struct mmap_fields mmap = { .pid = pid, .inode = file->inode, .path = file->path };
	const struct device *device = file->inode.number ? intern_device(pins, &mmap) : NULL;

	if (!device || !(device->remote || device->busy))
		return true;
	if (!pins->errands)
		error_free(pins_defer(pins));
	if (!pins->errands)
		return true;

	struct request *request = request_new(pins, &mmap, 0);
	if (!request)
		return false;
	request->work = WORK_PROBE;
	errands_post(pins->errands, &request->errand);

	bool answered = errands_await(pins->errands, &request->errand) && request->answered;
	errands_drop(pins->errands, &request->errand);
	return answered;
}

struct error *pins_defer(struct pins *pins)
{
	return errands_new(&pins->errands);
}

pid_t pins_thread_id(const struct pins *pins)
{
	return pins->errands ? errands_thread_id(pins->errands) : 0;
}

void pins_free(struct pins *pins)
{
	if (!pins)
		return;
	for (struct request *request; (request = dequeue(pins));)
		errands_drop(pins->errands, &request->errand);
	errands_free(pins->errands);
	pins_unshare(pins);
}
