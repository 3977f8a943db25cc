#include "story.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>

#include <cmocka.h>

#include "base/staged_file.h"
#include "base/units.h"
#include "perfdata/feature.h"
#include "perfdata/sideband.h"
#include "perfdata/writer.h"

/* Functions are JIT code of the first process, which all others inherit: no file is needed. */
#define FIRST_PID 1
#define CODE_START 0x10000
#define FUNCTION_SIZE 16
#define MAX_DEPTH 16

void story_must(struct error *err)
{
	if (err)
		fail_msg("%s", err->message);
}

static uint64_t stream_time(uint64_t time)
{
	return 1000 * NS_PER_S + time * NS_PER_US;
}

static struct sample_id who(uint32_t pid, uint64_t time)
{
	return (struct sample_id){ .id = 1, .time = stream_time(time), .pid = pid, .tid = pid };
}

static void put(struct story *story, const struct record *rec)
{
	story_must(story->writer->record(story->writer, rec));
}

static struct event *add_event(struct story *story, const char *name, uint64_t id)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = PERF_ATTR_SIZE_VER7,
		.config = PERF_COUNT_SW_CONTEXT_SWITCHES,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW,
		.sample_id_all = 1,
	};
	struct event *event;

	story_must(event_new(&attr, name, &id, 1, id - 1, &event));

	struct record rec = event_record(event);
	put(story, &rec);
	return event;
}

static void name_host(struct story *story, const char *host)
{
	struct {
		uint32_t size;
		char text[60];
	} section = { .size = sizeof(section.text) };
	struct record rec;

	snprintf(section.text, sizeof(section.text), "%s", host);
	record_begin(&story->scratch, false, RECORD_FEATURE, 0);
	buffer_u64(&story->scratch, FEATURE_HOSTNAME);
	story_must(record_end(&story->scratch, NULL, 0, &rec));
	rec.payload = (const uint8_t *)&section;
	rec.payload_size = sizeof(section);
	put(story, &rec);
}

void story_note(struct story *story, struct note note)
{
	struct record rec;

	note.time = stream_time(note.time);
	story_must(note_build(&story->scratch, story->waits, &note, &rec));
	put(story, &rec);
}

void story_begin(struct story *story, const char *host)
{
	struct mmap_fields code = { .pid = FIRST_PID,
				    .tid = FIRST_PID,
				    .start = CODE_START,
				    .size = 1 << 30,
				    .prot = PROT_READ | PROT_EXEC,
				    .cpumode = PERF_RECORD_MISC_USER,
				    .path = "//anon" };
	struct sample_id first = who(FIRST_PID, 0);
	struct record rec;

	*story = (struct story){ .fd = memfd_create("story", 0) };
	story_must(writer_new(&(struct writer_options){ .fd = story->fd, .name = "story" },
			      &story->writer));
	story->waits = add_event(story, EVENT_NAME_WAIT, 1);
	story->wakers = add_event(story, EVENT_NAME_WAKER, 2);
	name_host(story, host);
	story_must(
		mmap_build(&story->scratch, story->waits, PERF_RECORD_MMAP2, &code, &first, &rec));
	put(story, &rec);
	story_note(story, (struct note){ .kind = NOTE_BEGIN,
					 .begin = { .command_pid = STORY_COMMAND,
						    .states = (1U << WAIT_STATE_COUNT) - 1,
						    .rungs = "" } });
	/* A child inherits a map only if there is one when it is forked. */
	story_note(story, (struct note){ .kind = NOTE_JIT_MAP, .jit_map.pid = FIRST_PID });
	story_start(story, 0, STORY_COMMAND, "sh", 0);
}

void story_start(struct story *story, uint32_t parent, uint32_t pid, const char *comm,
		 uint64_t time)
{
	struct sample_id id = who(pid, time);
	struct task_fields fork = { pid,  parent ?: FIRST_PID, pid, parent ?: FIRST_PID, id.time,
				    false };
	struct record rec;

	story_must(task_build(&story->scratch, story->waits, PERF_RECORD_FORK, &fork, &id, &rec));
	put(story, &rec);
	story_rename(story, pid, comm, time);
}

void story_rename(struct story *story, uint32_t pid, const char *comm, uint64_t time)
{
	struct sample_id id = who(pid, time);
	struct comm_fields name = { .pid = pid, .tid = pid, .comm = comm };
	struct record rec;

	story_must(comm_build(&story->scratch, story->waits, &name, &id, &rec));
	put(story, &rec);
}

void story_exit(struct story *story, uint32_t pid, uint64_t time)
{
	struct sample_id id = who(pid, time);
	struct task_fields exit = { .pid = pid, .tid = pid, .time = id.time };
	struct record rec;

	story_must(task_build(&story->scratch, story->waits, PERF_RECORD_EXIT, &exit, &id, &rec));
	put(story, &rec);
}

static void give_names(struct story *story, uint64_t time)
{
	struct span lines = { story->names.data, story->names.size };

	if (lines.size)
		story_note(story, (struct note){ .kind = NOTE_JIT_MAP,
						 .time = time,
						 .jit_map = { FIRST_PID, lines } });
	buffer_clear(&story->names);
}

/* Each frame gets an address of its own, so equal stacks are equal only by their names. */
static void add_sample(struct story *story, const struct event *event, struct sample sample,
		       const char *stack, uint64_t time)
{
	uint64_t chain[MAX_DEPTH + 1];
	size_t at = COUNT_OF(chain);
	struct record rec;

	while (stack && *stack) {
		size_t length = strcspn(stack, ";");
		uint64_t address = CODE_START + FUNCTION_SIZE * story->name_count++;

		buffer_printf(&story->names, "%" PRIx64 " %x %.*s\n", address, FUNCTION_SIZE,
			      (int)length, stack);
		chain[--at] = address + FUNCTION_SIZE / 2;
		stack += length + (stack[length] == ';');
	}
	if (at < COUNT_OF(chain))
		chain[--at] = PERF_CONTEXT_USER;
	if (!story->names_last)
		give_names(story, time);
	sample.who.id = event->ids[0];
	sample.callchain = (struct span){ (const uint8_t *)(chain + at),
					  (COUNT_OF(chain) - at) * sizeof(*chain) };
	story_must(sample_build(&story->scratch, event, PERF_RECORD_MISC_USER, &sample, &rec));
	put(story, &rec);
}

static uint64_t add_waker(struct story *story, const struct story_wait *wait)
{
	AUTO_BUFFER struct buffer raw = { 0 };

	waker_payload_build(&raw, &(struct waker_payload){ .id = ++story->waker_id });
	add_sample(story, story->wakers,
		   (struct sample){ .who = who(wait->waker, wait->end),
				    .period = 1,
				    .raw = { raw.data, raw.size } },
		   wait->waker_stack, wait->end);
	return story->waker_id;
}

void story_wait(struct story *story, struct story_wait wait)
{
	AUTO_BUFFER struct buffer raw = { 0 };
	bool preempted = wait.state == WAIT_PREEMPTED, open = wait.flags & WAIT_CLIPPED_END;
	uint64_t woken = preempted ? wait.begin : wait.woken ?: wait.end;
	uint64_t period = (wait.weight ?: wait.end - wait.begin) * NS_PER_US;
	struct wait_payload payload = {
		.state = wait.state,
		.flags = wait.flags | (wait.weight ? WAIT_SAMPLED : 0),
		.begin_ns = stream_time(wait.begin),
		.woken_ns = open ? 0 : stream_time(woken),
		.runqueue_ns = period * (wait.end - woken) / (wait.end - wait.begin),
		.waker_id = wait.waker_stack ? add_waker(story, &wait) : 0,
		.waker_kind = preempted || open ? WAKER_NONE
			      : wait.waker	? WAKER_TASK
						: WAKER_TIMER,
		.waker_pid = wait.waker,
		.waker_tid = wait.waker,
	};

	snprintf(payload.waker_comm, sizeof(payload.waker_comm), wait.waker ? "t%u" : "[timer]",
		 wait.waker);
	wait_payload_build(&raw, &payload);
	add_sample(story, story->waits,
		   (struct sample){ .who = who(wait.tid, wait.end),
				    .period = period,
				    .raw = { raw.data, raw.size } },
		   wait.stack, wait.end);
}

void story_end(struct story *story, uint64_t time)
{
	give_names(story, time);
	if (time)
		story_note(story, (struct note){ .kind = NOTE_END, .time = time });
	story_must(story->writer->finish(story->writer));
	tool_destroy(story->writer);
	event_free(story->waits);
	event_free(story->wakers);
	buffer_release(&story->scratch);
	buffer_release(&story->names);
}

struct profile *story_read(struct story *story, uint64_t end, const struct profile_options *options)
{
	struct fd_path path = fd_path(story->fd);
	struct profile *profile;

	story_end(story, end);
	story_must(profile_load(&(const char *){ path.text }, 1, options, &profile));
	close(story->fd);
	return profile;
}
