#include "tape.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#include <sys/mman.h>

#include "perfdata/feature.h"
#include "perfdata/offcpu.h"

#define MAX_CPUS 4
#define PIDS 3
#define CODE_START 0x400000
#define CODE_SIZE 0x1000

struct sink {
	struct tool tool;
	struct tape *tape;
};

struct inventor {
	struct tape *tape;
	unsigned short random[3];
	struct buffer scratch;
	bool swap;
};

void assert_no_error(struct error *err)
{
	if (err)
		fail_msg("%s", err->message);
}

void assert_error_says(struct error *err, const char *part)
{
	if (!err || !strstr(err->message, part))
		fail_msg("no '%s' in '%s'", part, err ? err->message : "(success)");
	error_free(err);
}

void assert_same_record(const struct record *a, const struct record *b)
{
	assert_int_equal(a->type, b->type);
	assert_int_equal(a->misc, b->misc);
	assert_int_equal(a->size, b->size);
	assert_memory_equal(a->data, b->data, a->size);
	assert_int_equal(a->payload_size, b->payload_size);
	assert_memory_equal(a->data + a->size, b->data + b->size, a->payload_size);
	if (a->type >= RECORD_FIRST_USER_TYPE)
		return;
	assert_int_equal(a->time, b->time);
	assert_int_equal(a->event->index, b->event->index);
}

void tape_add(struct tape *tape, const struct record *rec)
{
	struct record copy = *rec;
	struct event *event;

	if (rec->type == RECORD_ATTR) {
		assert_no_error(event_clone(rec->event, &event));
		assert_true(ARRAY_PUSH(tape->events, event));
		return;
	}

	uint8_t *bytes = malloc(rec->size + rec->payload_size);
	copy.data = memcpy(bytes, rec->data, rec->size);
	if (rec->payload_size)
		copy.payload = memcpy(bytes + rec->size, rec->payload, rec->payload_size);
	copy.event = rec->event ? tape->events.items[rec->event->index] : NULL;
	if (rec->type == RECORD_FEATURE)
		assert_true(ARRAY_PUSH(tape->features, copy));
	else if (rec->type == RECORD_BUILD_ID)
		assert_true(ARRAY_PUSH(tape->build_ids, copy));
	else
		assert_true(ARRAY_PUSH(tape->records, copy));
}

static void free_records(struct record *records, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free((void *)records[i].data);
	free(records);
}

void tape_release(struct tape *tape)
{
	free_records(tape->records.items, tape->records.count);
	free_records(tape->features.items, tape->features.count);
	free_records(tape->build_ids.items, tape->build_ids.count);
	ARRAY_FOR_EACH(event, tape->events)
		event_free(*event);
	free(tape->events.items);
	*tape = (struct tape){ 0 };
}

static struct error *sink_record(struct tool *self, const struct record *rec)
{
	tape_add(container_of(self, struct sink, tool)->tape, rec);
	return NULL;
}

static struct error *sink_finish(UNUSED struct tool *self)
{
	return NULL;
}

static void sink_destroy(struct tool *self)
{
	free(container_of(self, struct sink, tool));
}

struct tool *tape_sink(struct tape *tape)
{
	struct sink *sink = malloc(sizeof(*sink));

	*sink = (struct sink){ { sink_record, sink_finish, sink_destroy, NULL }, tape };
	return &sink->tool;
}

static struct error *play(const struct record *records, size_t count, struct tool *chain)
{
	for (size_t i = 0; i < count; i++)
		TRY(chain->record(chain, &records[i]));
	return NULL;
}

struct error *tape_play(const struct tape *tape, struct tool *chain)
{
	for (size_t i = 0; i < tape->events.count; i++) {
		struct record rec = event_record(tape->events.items[i]);

		TRY(chain->record(chain, &rec));
	}
	TRY(play(tape->features.items, tape->features.count, chain));
	TRY(play(tape->build_ids.items, tape->build_ids.count, chain));
	return play(tape->records.items, tape->records.count, chain);
}

int tape_write(const struct tape *tape, struct writer_options options)
{
	AUTO(tool_destroy) struct tool *writer = NULL;

	options.fd = memfd_create("tape", MFD_CLOEXEC);
	assert_no_error(writer_new(&options, &writer));
	assert_no_error(tape_play(tape, writer));
	assert_no_error(writer->finish(writer));
	return options.fd;
}

struct error *tape_read(struct tape *tape, int fd, struct reader_options options)
{
	AUTO(reader_free) struct reader *reader = NULL;
	AUTO(tool_destroy) struct tool *sink = tape_sink(tape);

	lseek(fd, 0, SEEK_SET);
	TRY(reader_open_fd(fd, "tape", &options, &reader));
	return reader_run(reader, sink);
}

static uint32_t below(struct inventor *self, uint32_t bound)
{
	return (uint32_t)nrand48(self->random) % bound;
}

static void append_noise(struct inventor *self, struct buffer *out, size_t size)
{
	while (size--)
		buffer_u8(out, (uint8_t)below(self, 256));
}

static void invent_event(struct inventor *self, size_t index)
{
	static const uint64_t optional[] = { PERF_SAMPLE_ADDR,	 PERF_SAMPLE_ID,
					     PERF_SAMPLE_CPU,	 PERF_SAMPLE_RAW,
					     PERF_SAMPLE_PERIOD, PERF_SAMPLE_CALLCHAIN };
	struct perf_event_attr attr = { .size = PERF_ATTR_SIZE_VER7,
					.config = index,
					.sample_id_all = 1,
					.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
						       PERF_SAMPLE_TID | PERF_SAMPLE_TIME };
	uint64_t ids[MAX_CPUS];
	char name[] = { 'e', (char)('0' + index), '\0' };
	AUTO(event_free) struct event *event = NULL;

	for (size_t i = 0; i < COUNT_OF(optional); i++)
		attr.sample_type |= below(self, 3) ? 0 : optional[i];
	for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
		ids[cpu] = 1 + index * 512 + cpu;
	assert_no_error(event_new(&attr, name, ids, MAX_CPUS, index, &event));
	event->swap = self->swap;

	struct record rec = event_record(event);
	tape_add(self->tape, &rec);
}

static void invent_preamble(struct inventor *self)
{
	static const uint64_t numbers[] = { FEATURE_TRACING_DATA, FEATURE_HOSTNAME, 40, 255 };
	AUTO(tool_destroy) struct tool *sink = tape_sink(self->tape);
	struct build_id_entry entry = { build_id_from("0123456789abcdefghij", 1 + below(self, 20)),
					-1, PERF_RECORD_MISC_USER, "/no/such/file" };
	struct record rec;

	for (size_t i = 0, count = 1 + below(self, 3); i < count; i++)
		invent_event(self, i);
	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		buffer_clear(&self->scratch);
		append_noise(self, &self->scratch, i ? 1 + below(self, 300) : 64);
		assert_no_error(feature_pass(
			sink, numbers[i],
			cursor_over(self->scratch.data, self->scratch.size, self->swap), 0));
	}
	assert_no_error(build_id_entry_build(&self->scratch, self->swap, &entry, &rec));
	tape_add(self->tape, &rec);
}

static void invent_user_record(struct inventor *self, uint32_t type)
{
	AUTO_BUFFER struct buffer payload = { 0 };
	struct record rec;

	record_begin(&self->scratch, self->swap, type, 0);
	if (type == RECORD_AUXTRACE) {
		append_noise(self, &payload, (size_t)8 * below(self, 20000));
		buffer_u64(&self->scratch, payload.size);
	}
	if (type != RECORD_FINISHED_ROUND)
		append_noise(self, &self->scratch, 32);
	assert_no_error(record_end(&self->scratch, NULL, 0, &rec));
	rec.payload = payload.data;
	rec.payload_size = payload.size;
	tape_add(self->tape, &rec);
}

static void invent_kernel_record(struct inventor *self, const struct event *event, uint32_t cpu,
				 uint64_t time)
{
	static const uint8_t zeros[256];
	uint32_t pid = 0x7000000 + below(self, PIDS), kind = below(self, 60);
	uint64_t start = CODE_START + CODE_SIZE * below(self, 4);
	struct sample_id who = { event->ids[cpu], 0, time, pid, pid, cpu };
	struct mmap_fields mmap = { pid,
				    pid,
				    start,
				    CODE_SIZE,
				    .prot = PROT_EXEC,
				    .cpumode = PERF_RECORD_MISC_USER,
				    .path = kind ? "/proc/self/exe" : "/bin/sh" };
	struct sample sample = { .who = who,
				 .ip = start + 8,
				 .period = 1 + below(self, 1000),
				 .raw = { zeros, below(self, sizeof(zeros)) },
				 .callchain = { zeros, (uint64_t)8 * below(self, 3) } };
	struct buffer *scratch = &self->scratch;
	struct record rec;

	if (kind < 2)
		assert_no_error(mmap_build(scratch, event, PERF_RECORD_MMAP2, &mmap, &who, &rec));
	else if (kind == 2)
		assert_no_error(comm_build(
			scratch, event, &(struct comm_fields){ pid, pid, below(self, 2), "name" },
			&who, &rec));
	else
		assert_no_error(sample_build(scratch, event, PERF_RECORD_MISC_USER, &sample, &rec));
	tape_add(self->tape, &rec);
}

/* A ring drained later holds later records, which overlap the next round's first. */
static void invent_round(struct inventor *self, size_t round, uint32_t cpus)
{
	for (uint32_t cpu = 0; cpu < cpus; cpu++) {
		const struct event *event = NULL;
		uint64_t time = 1000 * (round + 1) + 100 * (uint64_t)cpu, end = time + 1000;

		for (; time < end && below(self, 500); time += below(self, 10)) {
			if (!event || !below(self, 20))
				event = self->tape->events.items[below(
					self, (uint32_t)self->tape->events.count)];
			invent_kernel_record(self, event, cpu, time);
		}
		if (!below(self, 8))
			invent_user_record(self, below(self, 4) ? 150 : RECORD_AUXTRACE);
	}
	invent_user_record(self, RECORD_FINISHED_ROUND);
}

void tape_make_up(struct tape *tape, unsigned seed, size_t rounds)
{
	struct inventor self = { .tape = tape,
				 .random = { 0, (unsigned short)seed },
				 .swap = seed % 4 == 3 };
	uint32_t cpus = 1 + below(&self, MAX_CPUS);

	invent_preamble(&self);
	for (size_t round = 0; round < rounds; round++)
		invent_round(&self, round, cpus);
	buffer_release(&self.scratch);
}
