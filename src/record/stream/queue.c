#include "record/stream/queue.h"

#include <malloc.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/resource.h>

#include "base/capabilities.h"
#include "base/thread.h"
#include "perfdata/record_buffer.h"
#include "record/stream/live_record.h"

#define BATCH_SIZE (256 * 1024)
#define MAX_SPARE_BATCHES 4
#define CHAIN_PRIORITY (-15)

struct batch {
	STAILQ_ENTRY(batch) link;
	struct buffer records;
};

STAILQ_HEAD(batch_list, batch);

struct queue {
	struct tool tool;
	struct batch *filling;
	bool is_urgent;
	atomic_size_t backlog;
	pthread_t thread;
	bool thread_runs;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	struct batch_list waiting, spare;
	size_t spare_count;
	pid_t thread_id;
	bool has_freed; /* a batch, since the backlog was last empty */
	bool closed;
	bool failed;
	struct error *failure; /* until it is handed on */
};

static void batch_free(struct batch *batch)
{
	if (batch)
		buffer_release(&batch->records);
	free(batch);
}

/* malloc_trim leaves what lies at the top of a thread's heap, which can be many batches. */
static void give_back_pages(const struct buffer *records)
{
	size_t page = (size_t)getpagesize(), skipped = -(uintptr_t)records->data % page;

	if (records->capacity > skipped)
		madvise(records->data + skipped, (records->capacity - skipped) / page * page,
			MADV_DONTNEED);
}

/* Keeping a few saves the page faults of new memory. */
static void retire(struct queue *queue, struct batch *batch)
{
	queue->backlog -= batch->records.size;
	if (queue->spare_count == MAX_SPARE_BATCHES) {
		give_back_pages(&batch->records);
		batch_free(batch);
		queue->has_freed = true;
		return;
	}
	buffer_clear(&batch->records);
	STAILQ_INSERT_HEAD(&queue->spare, batch, link);
	queue->spare_count++;
}

static void *run_delegate(void *context)
{
	struct queue *queue = context;

	/* With one fair share among many busy threads, it would fall behind and cost stacks. */
	setpriority(PRIO_PROCESS, gettid(), CHAIN_PRIORITY);
	capabilities_keep(NEED_TO_WRITE);
	pthread_mutex_lock(&queue->lock);
	queue->thread_id = gettid();
	pthread_cond_broadcast(&queue->changed);
	while (!queue->closed || !STAILQ_EMPTY(&queue->waiting)) {
		struct batch *batch = STAILQ_FIRST(&queue->waiting);
		bool failed = queue->failed;

		/* Else the spare batches would pin all the memory that a backlog once took. */
		if (!batch && TAKE_LEAVING(queue->has_freed, false)) {
			pthread_mutex_unlock(&queue->lock);
			malloc_trim(0);
			pthread_mutex_lock(&queue->lock);
			continue;
		}
		if (!batch) {
			pthread_cond_wait(&queue->changed, &queue->lock);
			continue;
		}
		pthread_mutex_unlock(&queue->lock);
		struct error *err =
			failed ? NULL : record_buffer_replay(&batch->records, queue->tool.delegate);
		pthread_mutex_lock(&queue->lock);
		if (err) {
			queue->failed = true;
			queue->failure = err;
		}
		STAILQ_REMOVE_HEAD(&queue->waiting, link);
		retire(queue, batch);
		pthread_cond_broadcast(&queue->changed);
	}
	pthread_mutex_unlock(&queue->lock);
	/* Here too a closed pipe is an error, since this thread takes no SIGPIPE. */
	if (!queue->failed)
		queue->failure = tool_finish_delegate(&queue->tool);
	return NULL;
}

struct error *queue_flush(struct queue *queue)
{
	bool has_records = queue->filling && queue->filling->records.size;

	queue->is_urgent = false;
	pthread_mutex_lock(&queue->lock);
	if (has_records) {
		queue->backlog += queue->filling->records.size;
		STAILQ_INSERT_TAIL(&queue->waiting, queue->filling, link);
		queue->filling = STAILQ_FIRST(&queue->spare);
		if (queue->filling) {
			STAILQ_REMOVE_HEAD(&queue->spare, link);
			queue->spare_count--;
		}
	}
	struct error *err = TAKE(queue->failure);
	pthread_mutex_unlock(&queue->lock);
	if (has_records)
		pthread_cond_broadcast(&queue->changed);
	return err;
}

struct error *queue_wait(struct queue *queue)
{
	TRY(queue_flush(queue));
	pthread_mutex_lock(&queue->lock);
	while (!queue->thread_id || !STAILQ_EMPTY(&queue->waiting))
		pthread_cond_wait(&queue->changed, &queue->lock);
	struct error *err = TAKE(queue->failure);
	pthread_mutex_unlock(&queue->lock);
	return err;
}

static struct error *queue_record(struct tool *self, const struct record *rec)
{
	struct queue *queue = container_of(self, struct queue, tool);

	if (rec->type == RECORD_URGENT) {
		queue->is_urgent = true;
		return NULL;
	}
	if (!queue->filling && !(queue->filling = calloc(1, sizeof(*queue->filling))))
		return error_no_memory();
	TRY(record_buffer_append(&queue->filling->records, rec));
	return queue->filling->records.size >= BATCH_SIZE ? queue_flush(queue) : NULL;
}

static void join_thread(struct queue *queue, bool abandon)
{
	if (!queue->thread_runs)
		return;
	pthread_mutex_lock(&queue->lock);
	queue->closed = true;
	queue->failed |= abandon;
	pthread_cond_broadcast(&queue->changed);
	pthread_mutex_unlock(&queue->lock);
	pthread_join(queue->thread, NULL);
	queue->thread_runs = false;
}

static struct error *queue_finish(struct tool *self)
{
	struct queue *queue = container_of(self, struct queue, tool);

	TRY(queue_flush(queue));
	join_thread(queue, false);
	return TAKE(queue->failure);
}

static void queue_destroy(struct tool *self)
{
	struct queue *queue = container_of(self, struct queue, tool);

	join_thread(queue, true);
	for (struct batch *batch; (batch = STAILQ_FIRST(&queue->spare));) {
		STAILQ_REMOVE_HEAD(&queue->spare, link);
		batch_free(batch);
	}
	batch_free(queue->filling);
	error_free(queue->failure);
	pthread_cond_destroy(&queue->changed);
	pthread_mutex_destroy(&queue->lock);
	tool_destroy(self->delegate);
	free(queue);
}

struct error *queue_tool_push(struct tool **chain, struct queue **out)
{
	AUTO_FREE struct queue *queue = malloc(sizeof(*queue));
	if (!queue)
		return error_no_memory();

	*queue = (struct queue){ .tool = { queue_record, queue_finish, queue_destroy, NULL },
				 .lock = PTHREAD_MUTEX_INITIALIZER,
				 .changed = PTHREAD_COND_INITIALIZER,
				 .thread_runs = true };
	STAILQ_INIT(&queue->waiting);
	STAILQ_INIT(&queue->spare);
	TRY(thread_start(&queue->thread, "offcpu-chain", run_delegate, queue));
	tool_push(chain, &queue->tool);
	*out = TAKE(queue);
	return NULL;
}

bool queue_is_urgent(const struct queue *queue)
{
	return queue->is_urgent;
}

size_t queue_backlog(const struct queue *queue)
{
	return queue->backlog;
}

pid_t queue_thread_id(const struct queue *queue)
{
	return queue->thread_id;
}
