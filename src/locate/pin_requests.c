/* Gets the pins' work done on a thread that can be left behind, should a file system stall. */
#include <limits.h>
#include <sys/vfs.h>

#include "base/proc_path.h"
#include "base/units.h"
#include "locate/file_match.h"
#include "locate/pins_state.h"
#include "locate/remote_device.h"

/* After the header, pid, tid, address, size, offset, device and inode. */
#define MMAP2_GENERATION_OFFSET 56
#define LOCAL_PATIENCE_NS (5 * NS_PER_S)
#define REMOTE_PATIENCE_NS (1500 * NS_PER_MS)
/* A JIT may map code thousands of times a second, and what /proc says of it seldom changes. */
#define JIT_NOTE_INTERVAL_NS NS_PER_S
#define MAX_RECENT_JITS 1024

struct device {
	bool remote;
	atomic_bool busy; /* if a later request sees this, the earlier was left behind */
	uint32_t pid;	  /* of a process that has it mounted */
};

struct request {
	struct errand errand;
	STAILQ_ENTRY(request) link;
	struct pins *pins;
	uint32_t ticket;
	struct pin_attempt attempt;
	bool is_probe; /* only asks whether the server answers */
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

static void run_request(struct errand *errand)
{
	struct request *request = container_of(errand, struct request, errand);
	struct pin_attempt *attempt = &request->attempt;
	struct pins *pins = request->pins;
	struct device *device =
		attempt->mmap.inode.number ? intern_device(pins, &attempt->mmap) : NULL;

	attempt->remote = device && device->remote;

	/* One with no disk of its own, such as an overlay, may rest on one that has a server. */
	bool may_stall = device && (device->remote || !attempt->mmap.inode.major);
	if (may_stall && atomic_exchange(&device->busy, true))
		return;
	if (attempt->remote)
		errand->patience_ns = REMOTE_PATIENCE_NS;
	if (!request->is_probe)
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

static bool is_jit_noted(struct pins *pins, uint32_t pid, bool at_exec)
{
	LOCK_SCOPE(&pins->lock);
	uint64_t *noted_ns = table_find(&pins->recent_jits, &pid, sizeof(pid));

	if (at_exec) {
		if (noted_ns)
			table_remove(&pins->recent_jits, noted_ns);
		return false;
	}
	if (noted_ns && monotonic_ns() - *noted_ns < JIT_NOTE_INTERVAL_NS)
		return true;
	if (table_count(&pins->recent_jits) >= MAX_RECENT_JITS)
		table_release(&pins->recent_jits);
	noted_ns = table_intern(&pins->recent_jits, &pid, sizeof(pid), sizeof(*noted_ns), NULL);
	if (noted_ns)
		*noted_ns = monotonic_ns();
	return false;
}

static bool needs_work(struct pins *pins, const struct mmap_fields *mmap)
{
	enum file_kind kind = file_kind_of(mmap);

	if (kind == FILE_VDSO || strcmp(mmap->path, "//anon") == 0) /* each exec maps a vdso */
		return !is_jit_noted(pins, mmap->pid, kind == FILE_VDSO);
	return kind == FILE_ANONYMOUS || (kind == FILE_REGULAR && !pins_hold(pins, &mmap->inode));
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

	if (!parse_mapping(record, &mmap) || !needs_work(pins, &mmap))
		return;

	struct request *request = request_new(pins, &mmap, time_ns);
	if (!request)
		return;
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

void pins_await_record(struct pins *pins, void *record)
{
	struct mmap_fields mmap;
	uint64_t ticket =
		parse_mapping(record, &mmap) ? mmap.inode.generation >> GENERATION_BITS : 0;

	if (!ticket)
		return;
	set_generation(record, (uint32_t)mmap.inode.generation);
	/* Those before it are of records that were dropped on the way. */
	for (struct request *request; ticket && (request = dequeue(pins));) {
		if (request->ticket == ticket) {
			if (errands_await(pins->errands, &request->errand) && request->answered)
				set_generation(record, request->generation);
			ticket = 0;
		}
		errands_drop(pins->errands, &request->errand);
	}
}

bool pins_can_reach(struct pins *pins, const struct inode_id *inode, const char *path)
{
	const struct device *device = find_device(pins, inode);
	if (!pins->errands || !device || !(device->remote || device->busy))
		return true;

	struct request *request =
		request_new(pins, &(struct mmap_fields){ .inode = *inode, .path = path }, 0);
	if (!request)
		return false;
	request->is_probe = true;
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
