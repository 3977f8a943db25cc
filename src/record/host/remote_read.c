#include "record/host/remote_read.h"

#include <stdatomic.h>
#include <sys/uio.h>
#include <time.h>

#include "base/units.h"
#include "record/host/thread.h"

#define DEADLINE_SECONDS 2
#define MAX_TOTAL_SIZE (256 * MIB)

/* Shared with a thread that may never come back, so the last of the two frees it. */
struct job {
	struct remote_read read;
	atomic_size_t ranges_done;
	atomic_int os_code, owners;
};

static void job_drop(struct job *job)
{
	if (--job->owners)
		return;
	remote_read_release(&job->read);
	free(job);
}

DEFINE_CLEANUP(struct job *, job_drop)

static void *read_ranges(void *context)
{
	AUTO(job_drop) struct job *job = context;

	ARRAY_FOR_EACH(range, job->read.ranges) {
		struct iovec here = { job->read.bytes.data + range->place, range->size };
		struct iovec there = { (void *)(uintptr_t)range->address, range->size };
		ssize_t size =
			range->size ? process_vm_readv(range->tid, &here, 1, &there, 1, 0) : 0;

		if (size < 0 && errno != ESRCH && errno != EFAULT)
			job->os_code = errno;
		range->size = MAX(size, 0);
		job->ranges_done++;
	}
	return NULL;
}

static struct error *job_prepare(struct job *job, struct remote_read *read)
{
	size_t total = 0;

	ARRAY_FOR_EACH(range, read->ranges) {
		range->size = MIN(range->size, MAX_TOTAL_SIZE - total);
		range->place = total;
		total += range->size;
		if (!ARRAY_PUSH(job->read.ranges, *range))
			return error_no_memory();
	}
	buffer_extend(&job->read.bytes, total);
	return buffer_check(&job->read.bytes);
}

struct error *remote_read_run(struct remote_read *read)
{
	if (!read->ranges.count)
		return NULL;

	AUTO(job_drop) struct job *job = calloc(1, sizeof(*job));
	struct timespec deadline;
	pthread_t thread;

	if (!job)
		return error_no_memory();
	job->owners = 1;
	TRY(job_prepare(job, read));

	job->owners++;
	struct error *err = thread_start(&thread, "offcpu-stacks", read_ranges, job);
	if (err) {
		job->owners--;
		return err;
	}
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += DEADLINE_SECONDS;
	bool in_time = pthread_timedjoin_np(thread, NULL, &deadline) == 0;
	if (!in_time)
		pthread_detach(thread);

	size_t done = job->ranges_done;
	for (size_t i = 0; i < read->ranges.count; i++)
		read->ranges.items[i].size = i < done ? job->read.ranges.items[i].size : 0;
	read->os_code = in_time ? job->os_code : ETIMEDOUT;
	if (in_time) {
		read->bytes = TAKE_LEAVING(job->read.bytes, (struct buffer){ 0 });
	} else if (done) {
		const struct remote_range *last = &read->ranges.items[done - 1];

		buffer_put(&read->bytes, job->read.bytes.data, last->place + last->size);
	}
	return buffer_check(&read->bytes);
}

void remote_read_release(struct remote_read *read)
{
	free(read->ranges.items);
	buffer_release(&read->bytes);
	*read = (struct remote_read){ 0 };
}
