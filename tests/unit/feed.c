#include "feed.h"

#include <sys/mman.h>

#include "sandbox.h"

static void tell(struct feed *feed, const struct record *rec)
{
	expect_success(feed->chain->record(feed->chain, rec));
}

static struct sample_id next(struct feed *feed, uint32_t pid, uint32_t tid)
{
	return (struct sample_id){ .pid = pid, .tid = tid, .time = ++feed->time };
}

void feed_begin(struct feed *feed, struct tool *chain, uint64_t more_sample_fields)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.sample_type =
			PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | more_sample_fields,
		.sample_id_all = 1,
	};

	*feed = (struct feed){ .chain = chain };
	expect_success(event_new(&attr, "made-up", NULL, 0, 0, &feed->event));

	struct record rec = event_record(feed->event);
	tell(feed, &rec);
}

void feed_release(struct feed *feed)
{
	tool_destroy(TAKE(feed->chain));
	event_free(TAKE(feed->event));
	buffer_release(&feed->scratch);
}

void feed_mmap(struct feed *feed, struct mmap_fields fields)
{
	struct sample_id who = next(feed, fields.pid, fields.pid);
	struct record rec;

	fields.tid = fields.pid;
	fields.cpumode = fields.cpumode ?: PERF_RECORD_MISC_USER;
	fields.prot = fields.prot ?: PROT_READ | PROT_EXEC;
	fields.size = fields.size ?: SANDBOX_CODE_SIZE;
	expect_success(
		mmap_build(&feed->scratch, feed->event, PERF_RECORD_MMAP2, &fields, &who, &rec));
	tell(feed, &rec);
}

static void tell_task(struct feed *feed, uint32_t type, const struct task_fields *task)
{
	struct sample_id who = next(feed, task->pid, task->tid);
	struct record rec;

	expect_success(task_build(&feed->scratch, feed->event, type, task, &who, &rec));
	tell(feed, &rec);
}

void feed_fork(struct feed *feed, uint32_t parent_pid, uint32_t pid, uint32_t tid)
{
	tell_task(feed, PERF_RECORD_FORK,
		  &(struct task_fields){ .pid = pid,
					 .tid = tid,
					 .parent_pid = parent_pid,
					 .parent_tid = parent_pid });
}

void feed_exit(struct feed *feed, uint32_t pid, uint32_t tid)
{
	tell_task(feed, PERF_RECORD_EXIT, &(struct task_fields){ .pid = pid, .tid = tid });
}

void feed_comm(struct feed *feed, uint32_t pid, uint32_t tid, const char *comm, bool exec)
{
	struct sample_id who = next(feed, pid, tid);
	struct record rec;

	expect_success(comm_build(&feed->scratch, feed->event,
				  &(struct comm_fields){ pid, tid, exec, comm }, &who, &rec));
	tell(feed, &rec);
}

void feed_entry(struct feed *feed, const char *path, struct build_id id)
{
	struct build_id_entry entry = { id, -1, PERF_RECORD_MISC_USER, path };
	struct record rec;

	expect_success(build_id_entry_build(&feed->scratch, false, &entry, &rec));
	tell(feed, &rec);
}

void feed_feature(struct feed *feed, uint64_t number, const char *text)
{
	AUTO_BUFFER struct buffer section = { 0 };
	struct record rec;

	buffer_u32(&section, (uint32_t)strlen(text) + 1);
	buffer_put(&section, text, strlen(text) + 1);
	record_begin(&feed->scratch, false, RECORD_FEATURE, 0);
	buffer_u64(&feed->scratch, number);
	expect_success(record_end(&feed->scratch, NULL, 0, &rec));
	rec.payload = section.data;
	rec.payload_size = section.size;
	tell(feed, &rec);
}

void feed_sample(struct feed *feed, uint32_t pid, unsigned cpumode, uint64_t ip,
		 const uint64_t *callchain, size_t depth)
{
	struct sample sample = { .who = next(feed, pid, pid),
				 .ip = ip,
				 .callchain = { (const uint8_t *)callchain,
						depth * sizeof(uint64_t) } };
	struct record rec;

	expect_success(sample_build(&feed->scratch, feed->event, (uint16_t)cpumode, &sample, &rec));
	tell(feed, &rec);
}
