#include "record/stream/snapshots.h"

#include <fcntl.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/uio.h>

#include "base/proc_path.h"
#include "base/thread.h"
#include "base/units.h"
#include "record/host/call_memory.h"
#include "record/stream/live_record.h"
#include "runtime/python/remote.h"
#include "runtime/second_stack.h"

#define MAX_TOTAL_SIZE (256 * MIB)
/* A read that takes this long is left behind, and its process is left alone until it returns. */
#define STUCK_NS NS_PER_S
#define MAX_STUCK_THREADS 16

/* Shared with a thread that may never come back, so the last of the two frees it. */
struct snapshot_job {
	atomic_int owners;
	atomic_bool abandoned;
	atomic_size_t done;
	atomic_uint_least64_t progress_ns;
	sem_t finished;
	size_t collected, count;
	struct job_item {
		struct snapshot_order order;
		struct snapshot snapshot;
		int os_code;
	} items[];
};

static void snapshot_release(struct snapshot *snapshot)
{
	buffer_release(&snapshot->dump);
	buffer_release(&snapshot->sections);
	buffer_release(&snapshot->fact);
}

static void job_drop(struct snapshot_job *job)
{
	if (!job || --job->owners)
		return;
	for (size_t i = job->collected; i < job->count; i++)
		snapshot_release(&job->items[i].snapshot);
	sem_destroy(&job->finished);
	free(job);
}

/* Only through /proc is the wait for the target's locks one that our own exit can end. */
static ssize_t read_memory(const struct snapshot_order *order, void *bytes)
{
	AUTO_CLOSE int fd = open(proc_path(order->tid, "mem").text, O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		return pread(fd, bytes, order->size, (off_t)order->address);
	return process_vm_readv((pid_t)order->tid, &(struct iovec){ bytes, order->size }, 1,
				&(struct iovec){ (void *)(uintptr_t)order->address, order->size },
				1, 0);
}

/* Empties `bytes`. */
static void add_section(struct buffer *sections, uint32_t kind, struct buffer *bytes)
{
	if (bytes->size && !bytes->failed)
		wire_append_section(sections, kind, bytes->data, bytes->size);
	if (sections->failed)
		buffer_release(sections);
	buffer_clear(bytes);
}

/* What the BPF program reads of a task that runs. */
static void take_sections(const struct snapshot_order *order, struct snapshot *snapshot)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	AUTO_BUFFER struct buffer codes = { 0 };
	struct wire_call call = { 0 };

	memcpy(call.pointers, order->call_pointers, sizeof(call.pointers));
	call_memory_read(order->tid, &call, &bytes);
	add_section(&snapshot->sections, WIRE_CALL_MEMORY, &bytes);
	python_capture_remote(order->tid, order->thread_pointer, &bytes, &codes);
	add_section(&snapshot->sections, WIRE_PYTHON_SECTIONS, &bytes);
	add_section(&snapshot->fact, WIRE_PYTHON_CODES, &codes);
	if (!snapshot->fact.size) /* a record has no room for both */
		second_stack_capture_remote(order->tid, &order->stack_clues, &bytes);
	add_section(&snapshot->fact, WIRE_SECOND_STACK, &bytes);
}

static void take(struct job_item *item)
{
	struct snapshot *snapshot = &item->snapshot;
	void *bytes = buffer_extend(&snapshot->dump, item->order.size);
	ssize_t size = bytes ? read_memory(&item->order, bytes) : 0;

	item->os_code = size < 0 && errno == EPERM ? errno : 0;
	snapshot->dump.size = MAX(size, 0);
	if (size > 0)
		take_sections(&item->order, snapshot);
	snapshot->taken_ns = monotonic_ns();
}

static void *run_job(void *context)
{
	struct snapshot_job *job = context;

	setpriority(PRIO_PROCESS, gettid(), PRIO_MIN); /* the drain thread's is not inherited */
	for (; job->done < job->count && !job->abandoned; job->done++) {
		take(&job->items[job->done]);
		job->progress_ns = monotonic_ns();
	}
	sem_post(&job->finished);
	job_drop(job);
	return NULL;
}

static struct snapshot *find(const struct snapshots *snapshots, uint32_t tid, uint64_t begin_ns)
{
	struct snapshot *snapshot = table_find(&snapshots->by_tid, &tid, sizeof(tid));

	return snapshot && snapshot->begin_ns == begin_ns ? snapshot : NULL;
}

struct snapshot *snapshots_find(const struct snapshots *snapshots, const struct wire_record *wait)
{
	return find(snapshots, wait->tid, wait->wait.begin_ns);
}

void snapshots_drop(struct snapshots *snapshots, struct snapshot *snapshot)
{
	if (!snapshot)
		return;
	snapshots->size -= snapshot->room;
	snapshot_release(snapshot);
	table_remove(&snapshots->by_tid, snapshot);
}

struct error *snapshots_order(struct snapshots *snapshots, const struct wire_listing *thread,
			      size_t max_dump_size)
{
	const struct wire_record *wait = &thread->record;

	if (snapshots_find(snapshots, wait))
		return NULL;
	snapshots_drop(snapshots, table_find(&snapshots->by_tid, &wait->tid, sizeof(wait->tid)));

	struct snapshot *snapshot = table_intern(&snapshots->by_tid, &wait->tid, sizeof(wait->tid),
						 sizeof(*snapshot), NULL);
	if (!snapshot)
		return error_no_memory();
	snapshot->begin_ns = wait->wait.begin_ns;
	snapshot->room = MIN(MIN(thread->stack_size, max_dump_size),
			     MAX_TOTAL_SIZE - MIN(snapshots->size, MAX_TOTAL_SIZE));
	snapshots->size += snapshot->room;
	if (!snapshot->room) {
		snapshot->taken_ns = monotonic_ns();
		return NULL;
	}

	struct span sections = { (const void *)(thread + 1), wait->sections_size };
	struct span call = wire_section_among(sections, WIRE_CALL);
	struct span clues = wire_section_among(sections, WIRE_STACK_CLUES);
	struct snapshot_order order = { .pid = wait->pid,
					.tid = wait->tid,
					.begin_ns = snapshot->begin_ns,
					.address = thread->stack_address,
					.size = snapshot->room,
					.thread_pointer = thread->thread_pointer };

	if (call.size >= offsetof(struct wire_call, path))
		memcpy(order.call_pointers, call.data + offsetof(struct wire_call, pointers),
		       sizeof(order.call_pointers));
	if (clues.size == sizeof(order.stack_clues))
		memcpy(&order.stack_clues, clues.data, clues.size);
	return ARRAY_PUSH(snapshots->orders, order) ? NULL : error_no_memory();
}

static void collect(struct snapshots *snapshots, struct snapshot_job *job)
{
	for (size_t done = job->done; job->collected < done; job->collected++) {
		struct job_item *item = &job->items[job->collected];
		struct snapshot *kept = find(snapshots, item->order.tid, item->order.begin_ns);

		snapshots->os_code = item->os_code ?: snapshots->os_code;
		if (!kept || kept->taken_ns) {
			snapshot_release(&item->snapshot);
			continue;
		}
		snapshots->size -= kept->room;
		*kept = item->snapshot;
		kept->begin_ns = item->order.begin_ns;
		kept->room = kept->dump.capacity + kept->sections.capacity + kept->fact.capacity;
		snapshots->size += kept->room;
	}
}

static struct error *abandon_job(struct snapshots *snapshots)
{
	struct snapshot_job *job = snapshots->job;

	job->abandoned = true;
	for (size_t i = job->collected; i < job->count; i++)
		if (!ARRAY_PUSH(snapshots->orders, job->items[i].order))
			return error_no_memory();
	if (!ARRAY_PUSH(snapshots->stuck, job))
		return error_no_memory();
	snapshots->job = NULL;
	return NULL;
}

static void forget_unstuck(struct snapshots *snapshots)
{
	size_t kept = 0;

	ARRAY_FOR_EACH(job, snapshots->stuck) {
		if ((*job)->done > (*job)->collected)
			job_drop(*job);
		else
			snapshots->stuck.items[kept++] = *job;
	}
	snapshots->stuck.count = kept;
}

static bool is_stuck(const struct snapshots *snapshots, uint32_t pid)
{
	ARRAY_FOR_EACH(job, snapshots->stuck)
		if ((*job)->items[(*job)->collected].order.pid == pid)
			return true;
	return snapshots->stuck.count >= MAX_STUCK_THREADS;
}

static void give_up(struct snapshots *snapshots, const struct snapshot_order *order, int os_code)
{
	struct snapshot *snapshot = find(snapshots, order->tid, order->begin_ns);

	if (snapshot)
		snapshot->taken_ns = monotonic_ns();
	snapshots->os_code = os_code;
}

static struct error *start_job(struct snapshots *snapshots)
{
	struct snapshot_job *job =
		calloc(1, sizeof(*job) + snapshots->orders.count * sizeof(*job->items));
	pthread_t thread;

	if (!job)
		return error_no_memory();
	ARRAY_FOR_EACH(order, snapshots->orders) {
		if (is_stuck(snapshots, order->pid))
			give_up(snapshots, order, ETIMEDOUT);
		else
			job->items[job->count++].order = *order;
	}
	snapshots->orders.count = 0;
	sem_init(&job->finished, 0, 0);
	job->owners = 2;
	job->progress_ns = monotonic_ns();

	/* A target may have used up our share of threads. That costs only stacks. */
	AUTO(error_free) struct error *err = thread_start(&thread, "offcpu-stacks", run_job, job);
	if (!err) {
		pthread_detach(thread);
		snapshots->job = job;
		return NULL;
	}
	for (size_t i = 0; i < job->count; i++)
		give_up(snapshots, &job->items[i].order, err->os_code);
	job->owners = 1;
	job_drop(job);
	return NULL;
}

struct error *snapshots_poll(struct snapshots *snapshots)
{
	struct snapshot_job *job = snapshots->job;

	if (job) {
		uint64_t progress_ns = job->progress_ns;

		collect(snapshots, job);
		if (job->collected == job->count)
			job_drop(TAKE(snapshots->job));
		else if (monotonic_ns() - progress_ns > STUCK_NS)
			TRY(abandon_job(snapshots));
	}
	if (snapshots->job || !snapshots->orders.count)
		return NULL;
	forget_unstuck(snapshots);
	return start_job(snapshots);
}

bool snapshots_await(struct snapshots *snapshots, uint64_t most_ns)
{
	uint64_t until_ns = monotonic_ns() + most_ns;
	struct timespec until = { (time_t)(until_ns / NS_PER_S), (long)(until_ns % NS_PER_S) };

	if (snapshots->job)
		sem_clockwait(&snapshots->job->finished, CLOCK_MONOTONIC, &until);
	return snapshots->job;
}

void snapshots_release(struct snapshots *snapshots)
{
	if (snapshots->job)
		snapshots->job->abandoned = true;
	job_drop(snapshots->job);
	ARRAY_FOR_EACH(job, snapshots->stuck)
		job_drop(*job);
	TABLE_FOR_EACH(struct snapshot, snapshot, &snapshots->by_tid)
		snapshot_release(snapshot);
	table_release(&snapshots->by_tid);
	free(snapshots->orders.items);
	free(snapshots->stuck.items);
	*snapshots = (struct snapshots){ 0 };
}
