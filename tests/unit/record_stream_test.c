/* Made-up wire records and listings, through the tools that make samples and notes of them. */
#include "sandbox.h"

#include <pthread.h>
#include <semaphore.h>

#include "feed.h"
#include "perfdata/scheduling.h"
#include "record/stream/late_describe.h"
#include "record/stream/open_waits.h"
#include "record/stream/scheduler_notes.h"
#include "record/stream/translate.h"
#include "record/stream/wait_objects.h"
#include "runtime/python/remote.h"
#include "tape.h"

#define BEGIN_NS (1000 * NS_PER_S)
#define STUCK_THREAD_POINTER 1

static struct {
	struct events events;
	struct locator *locator;
	struct tape tape;
	struct tool *chain;
	struct open_waits waits;
	struct wire_listing threads[2]; /* that wait, where begin_ns is not 0 */
	uint64_t now_ns;
	char stack[64];
	sem_t released;
} the;

/* These three stand in for the real ones. */
uint64_t tracer_now_ns(UNUSED const struct tracer *tracer)
{
	return the.now_ns;
}

struct error *tracer_list(UNUSED struct tracer *tracer, struct wire_scope scope,
			  tracer_visitor *visit, void *context)
{
	for (size_t i = 0; i < COUNT_OF(the.threads); i++) {
		uint64_t begin_ns = the.threads[i].record.wait.begin_ns;

		if (begin_ns >= scope.from_ns && begin_ns < scope.until_ns)
			TRY(visit(context, &the.threads[i]));
	}
	return NULL;
}

void python_capture_remote(UNUSED uint32_t tid, uint64_t thread_pointer,
			   UNUSED struct buffer *stack, UNUSED struct buffer *codes)
{
	if (thread_pointer == STUCK_THREAD_POINTER)
		sem_wait(&the.released);
}

static int set_up(void **state)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW |
			       PERF_SAMPLE_STACK_USER,
		.sample_id_all = 1,
	};

	sandbox_enter(state);
	the.tape = (struct tape){ 0 };
	the.chain = tape_sink(&the.tape);
	the.waits = (struct open_waits){ .max_dump_size = WIRE_MAX_DUMP_SIZE };
	the.now_ns = BEGIN_NS;
	strcpy(the.stack, "frames");
	the.threads[0] = (struct wire_listing){ .record = { .pid = 10,
							    .tid = getpid(),
							    .regs_size = sizeof(the.threads->regs),
							    .wait.begin_ns = BEGIN_NS },
						.threshold_ns = NS_PER_MS,
						.stack_address = (uintptr_t)the.stack,
						.stack_size = sizeof(the.stack) };
	the.threads[1] = (struct wire_listing){ 0 };

	expect_success(event_new(&attr, EVENT_NAME_WAIT, &(uint64_t){ 1 }, 1, 0, &the.events.wait));
	expect_success(
		event_new(&attr, EVENT_NAME_WAKER, &(uint64_t){ 2 }, 1, 1, &the.events.waker));
	for (int i = 0; i < 2; i++) {
		struct record rec = event_record(i ? the.events.waker : the.events.wait);

		expect_success(the.chain->record(the.chain, &rec));
	}
	expect_success(locator_new(&(struct locator_options){ 0 }, &the.locator));
	expect_success(translator_tool_push(
		&the.chain,
		&(struct translator_options){ .events = &the.events, .locator = the.locator }));
	expect_success(scheduler_notes_tool_push(&the.chain, the.events.wait));
	return 0;
}

static int tear_down(void **state)
{
	open_waits_release(&the.waits);
	tool_destroy(the.chain);
	tape_release(&the.tape);
	locator_free(the.locator);
	event_free(the.events.wait);
	event_free(the.events.waker);
	return sandbox_leave(state);
}

/* As the drain does. A record with a dump has registers too. The dump's bytes are `fill`. */
static void give(struct wire_record head, uint32_t section, const void *bytes, size_t size,
		 int fill)
{
	AUTO_BUFFER struct buffer whole = { 0 };

	head.regs_size = head.kind == WIRE_WAIT && head.dump_size ? sizeof(the.threads->regs) : 0;
	head.sections_size = section ? WIRE_SECTION_SPAN(size) : 0;
	buffer_put(&whole, &head, sizeof(head));
	buffer_zeros(&whole, head.regs_size);
	if (section)
		wire_append_section(&whole, section, bytes, size);
	for (size_t i = 0; i < head.dump_size; i++)
		buffer_u8(&whole, (uint8_t)fill);
	expect_success(buffer_check(&whole));

	struct wire_record *wire = (void *)whole.data;
	if (head.kind == WIRE_WAIT)
		expect_success(open_waits_end(&the.waits, &wire));
	if (wire)
		expect_success(pass_wire(the.chain, wire));
}

static struct wire_record wait_until(uint64_t end_ns)
{
	struct wire_record wire = the.threads[0].record;

	wire.time_ns = end_ns;
	wire.wait.period_ns = end_ns - wire.wait.begin_ns;
	return wire;
}

static void end_wait(struct wire_record wire)
{
	the.threads[0].record.wait.begin_ns = 0;
	give(wire, 0, NULL, 0, 0);
}

struct stored_wait {
	struct sample sample;
	struct wait_payload wait;
};

/* Gives how many there are in all. */
static size_t find_wait(size_t index, struct stored_wait *out)
{
	struct stored_wait found;
	size_t count = 0;

	*out = (struct stored_wait){ 0 };
	ARRAY_FOR_EACH(rec, the.tape.records) {
		if (rec->type != PERF_RECORD_SAMPLE)
			continue;
		expect_success(sample_parse(rec, &found.sample));
		if (wait_payload_parse(&found.sample, &found.wait) && count++ == index)
			*out = found;
	}
	return count;
}

static struct note find_note(enum note_kind kind)
{
	struct note note = { 0 };

	ARRAY_FOR_EACH(rec, the.tape.records)
		if (note_parse(rec, &note) && note.kind == kind)
			break;
	assert_int_equal(note.kind, kind);
	return note;
}

static void await_snapshots(void)
{
	while (snapshots_await(&the.waits.snapshots, NS_PER_MS))
		expect_success(snapshots_poll(&the.waits.snapshots));
}

static void look(uint64_t age_ms, enum open_scope scope)
{
	the.now_ns = BEGIN_NS + age_ms * NS_PER_MS;
	if (scope != OPEN_LONG)
		expect_success(open_waits_prepare(&the.waits, the.now_ns));
	await_snapshots();
	expect_success(open_waits_find(&the.waits, the.now_ns, scope));
	expect_success(open_waits_pass(&the.waits, the.chain));
}

static void a_long_wait_goes_in_parts_that_meet(UNUSED void **state)
{
	static const uint64_t ends_ms[] = { 1500, 10500, 25500, 30000 };
	struct stored_wait part;
	uint64_t begin_ns = BEGIN_NS;

	for (uint64_t age_ms = 500; age_ms < 30000; age_ms += 500)
		look(age_ms, OPEN_LONG);
	end_wait(wait_until(BEGIN_NS + 30 * NS_PER_S));
	for (size_t i = 0; i < COUNT_OF(ends_ms); i++) {
		bool is_last = i + 1 == COUNT_OF(ends_ms);

		assert_int_equal(find_wait(i, &part), COUNT_OF(ends_ms));
		assert_int_equal(part.sample.who.time, BEGIN_NS + ends_ms[i] * NS_PER_MS);
		assert_int_equal(part.wait.begin_ns, begin_ns);
		assert_int_equal(part.sample.period, part.sample.who.time - begin_ns);
		assert_int_equal(part.wait.flags,
				 (i ? WAIT_CLIPPED_BEGIN : 0) | (is_last ? 0 : WAIT_CLIPPED_END));
		assert_int_equal(part.sample.user_stack.size, is_last ? 0 : sizeof(the.stack));
		begin_ns = part.sample.who.time;
	}
	assert_int_equal(table_count(&the.waits.reported), 0);
	assert_int_equal(the.waits.snapshots.size, 0);
}

static void a_checkpoint_leaves_a_wait_that_may_yet_be_sampled(UNUSED void **state)
{
	struct stored_wait part;

	the.threads[0].threshold_ns = 50 * NS_PER_MS;
	look(49, OPEN_EXACT);
	assert_int_equal(find_wait(0, &part), 0);
	look(50, OPEN_EXACT);
	assert_int_equal(find_wait(0, &part), 1);
	assert_string_equal(part.sample.user_stack.data, "frames");
}

static void a_wait_that_ends_while_it_is_listed_counts_once(UNUSED void **state)
{
	struct stored_wait part;

	expect_success(open_waits_find(&the.waits, BEGIN_NS + NS_PER_S, OPEN_ALL));
	end_wait(wait_until(BEGIN_NS + NS_PER_S - 1));
	expect_success(open_waits_pass(&the.waits, the.chain));
	assert_int_equal(find_wait(0, &part), 1);
	assert_int_equal(part.sample.period, NS_PER_S - 1);
}

static void a_wait_that_ends_after_the_stop_counts_once(UNUSED void **state)
{
	struct stored_wait part;

	look(1000, OPEN_ALL);
	end_wait(wait_until(the.now_ns));
	expect_success(open_waits_pass_totals(&the.waits, the.chain));
	assert_int_equal(find_wait(0, &part), 1);
	assert_int_equal(find_note(NOTE_THREAD).thread.off_cpu_ns, NS_PER_S);
}

static const char *dump_after_holes(uint64_t taken_after_end_ns)
{
	struct wire_record ended = wait_until(BEGIN_NS + 900 * NS_PER_MS);
	struct stored_wait wait;

	look(500, OPEN_LONG);
	await_snapshots();
	the.now_ns = ended.time_ns + taken_after_end_ns;
	ended.dump_size = 8;
	ended.dump_has_holes = true;
	end_wait(ended);
	assert_int_equal(find_wait(0, &wait), 1);
	return (const char *)wait.sample.user_stack.data;
}

static void a_dump_with_holes_is_mended_from_the_earlier_copy(UNUSED void **state)
{
	assert_string_equal(dump_after_holes(0), "frames");
}

static void a_copy_from_after_the_wait_is_not_used(UNUSED void **state)
{
	assert_string_equal(dump_after_holes(3600 * NS_PER_S), "");
}

static void *tell_tid_and_park(void *tid)
{
	__atomic_store_n((uint32_t *)tid, gettid(), __ATOMIC_RELEASE);
	sem_wait(&the.released);
	return NULL;
}

static void a_process_that_cannot_be_read_costs_only_its_own_stacks(UNUSED void **state)
{
	struct stored_wait stuck, other;
	uint32_t tid = 0;
	pthread_t thread;

	sem_init(&the.released, 0, 0);
	assert_int_equal(pthread_create(&thread, NULL, tell_tid_and_park, &tid), 0);
	while (!__atomic_load_n(&tid, __ATOMIC_ACQUIRE))
		sched_yield();
	the.threads[1] = the.threads[0];
	the.threads[1].record.pid = 11;
	the.threads[1].record.tid = tid;
	the.threads[0].thread_pointer = STUCK_THREAD_POINTER;

	look(1000, OPEN_ALL);
	assert_int_equal(find_wait(0, &stuck), 2);
	find_wait(1, &other);
	assert_int_equal(stuck.sample.period, NS_PER_S);
	assert_int_equal(stuck.sample.user_stack.size, 0);
	assert_string_equal(other.sample.user_stack.data, "frames");
	assert_int_equal(the.waits.snapshots.os_code, ETIMEDOUT);

	sem_post(&the.released);
	sem_post(&the.released);
	pthread_join(thread, NULL);
}

static void a_large_dump_is_joined_only_with_its_own_parts(UNUSED void **state)
{
	struct wire_record wire = wait_until(BEGIN_NS + 1), part = wire;
	struct stored_wait wait;

	wire.dump_size = WIRE_PART_SIZE;
	part.kind = WIRE_WAIT_PART;
	part.dump_size = 8;
	give(part, 0, NULL, 0, 'b');
	give(wire, WIRE_CPU_TAKER, &(struct wire_waker){ 0 }, sizeof(struct wire_waker), 'a');
	find_wait(0, &wait);
	assert_int_equal(wait.sample.user_stack.size, WIRE_PART_SIZE + 8);
	assert_memory_equal(wait.sample.user_stack.data + WIRE_PART_SIZE - 2, "aabb", 4);

	give(part, 0, NULL, 0, 'b'); /* whose record is lost */
	wire.time_ns++;
	give(wire, 0, NULL, 0, 'a');
	find_wait(1, &wait);
	assert_int_equal(wait.sample.user_stack.size, WIRE_PART_SIZE);
}

static void no_name_from_another_pid_namespace_is_stored(UNUSED void **state)
{
	static const struct {
		uint32_t pid, flags;
		const char *waker, *other;
	} cases[] = {
		{ 7, WIRE_WAKER_RECORDED, "name", "" },
		{ 7, 0, "name", "name" },
		{ 0, WIRE_WAKER_KERNEL_THREAD, "name", "name" },
		{ 0, 0, "[outside]", "[outside]" },
		{ 7, WIRE_WAKER_RECORDED | WIRE_WAKER_IN_INTERRUPT, "[interrupt]", "[interrupt]" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct wire_waker task = { .pid = cases[i].pid,
					   .tid = cases[i].pid,
					   .flags = WIRE_WAKER_KNOWN | cases[i].flags };
		struct wire_record wire = wait_until(BEGIN_NS + 1);
		struct stored_wait wait;
		struct stored_task taker;
		struct kill_note kill;
		struct note note;

		memcpy(task.comm, "name", 5);
		wire.wait.waker = task;
		give(wire, WIRE_CPU_TAKER, &task, sizeof(task), 0);
		find_wait(i, &wait);
		assert_string_equal(wait.wait.waker_comm, cases[i].waker);
		assert_true(cpu_taker_find(wait.wait.sections, &taker));
		assert_string_equal(taker.comm, cases[i].other);
		assert_int_equal(taker.tid, *cases[i].other ? 0 : 7);

		give((struct wire_record){ .kind = WIRE_KILL, .tid = 5, .kill = { task, 15 } }, 0,
		     NULL, 0, 0);
		assert_true(note_parse(&the.tape.records.items[the.tape.records.count - 1], &note));
		assert_true(kill_note_parse(&note, &kill));
		assert_string_equal(kill.sender.comm, cases[i].other);
		assert_int_equal(kill.signal, 15);
	}
}

static void a_timeout_is_named_though_its_wake_went_unseen(UNUSED void **state)
{
	static const struct {
		uint64_t length_ms, woken_ms;
		uint32_t flags;
		const char *object;
	} cases[] = {
		{ 1801, 0, 0, "timer 1.80 s" }, { 900, 0, 0, "" },
		{ 1801, 900, 0, "" },		{ 1801, 0, WIRE_CLIPPED_END, "" },
		{ 1801, 0, WIRE_SIGNALED, "" },
	};
	struct wire_call call = { .kind = CALL_EPOLL, .args[3] = 1799, .began_ns = BEGIN_NS };

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct wire_record wire = wait_until(BEGIN_NS + cases[i].length_ms * NS_PER_MS);
		AUTO_BUFFER struct buffer sections = { 0 }, whole = { 0 };
		struct wait_payload wait = { .flags = cases[i].flags };
		struct wait_objects objects = { 0 };
		struct wait_object object;

		if (cases[i].woken_ms)
			wait.woken_ns = BEGIN_NS + cases[i].woken_ms * NS_PER_MS;
		wire.regs_size = 0;
		wire.sections_size = WIRE_SECTION_SPAN(sizeof(call));
		buffer_put(&whole, &wire, sizeof(wire));
		wire_append_section(&whole, WIRE_CALL, &call, sizeof(call));
		expect_success(wait_objects_add(&objects, (void *)whole.data, &wait, REASON_POLL,
						&sections));
		wait.sections = (struct span){ sections.data, sections.size };
		assert_string_equal(wait_object_parse(&wait, &object) ? object.name : "",
				    cases[i].object);
		wait_objects_release(&objects);
	}
}

static void an_exit_keeps_its_status_and_its_last_wait(UNUSED void **state)
{
	struct wire_exit exit = { .last_wait = { 100, 150, 160, 7,
						 WIRE_WAKER_KNOWN | WIRE_WAKER_RECORDED },
				  .status = 3 << 8,
				  .ending = WIRE_ENDED_PROCESS };
	struct exit_note stored;

	give((struct wire_record){ .kind = WIRE_TOTALS, .time_ns = 200, .pid = 4, .tid = 5 },
	     WIRE_EXIT, &exit, sizeof(exit), 0);

	struct note note = find_note(NOTE_EXIT);
	assert_true(exit_note_parse(&note, &stored));
	assert_int_equal(stored.tid, 5);
	assert_int_equal(stored.cause, EXIT_OF_PROCESS);
	assert_int_equal(stored.status, 3 << 8);
	assert_int_equal(stored.last_wait.begin_ns, 100);
	assert_int_equal(stored.last_wait.woken_ns, 150);
	assert_int_equal(stored.last_wait.end_ns, 160);
	assert_int_equal(stored.last_wait.waker_tid, 7);
	note.fields.size = 3;
	assert_false(exit_note_parse(&note, &stored));
}

static void give_totals(uint32_t pid, uint32_t tid)
{
	give((struct wire_record){ .kind = WIRE_TOTALS, .pid = pid, .tid = tid }, 0, NULL, 0, 0);
}

static void a_filtered_process_is_recorded_until_its_pid_is_used_again(UNUSED void **state)
{
	const uint32_t outsider = 5000000, pid = outsider + 1, tid = pid + 1;
	AUTO_BUFFER struct buffer totals = { 0 };
	struct note note;

	expect_success(late_describe_tool_push(&the.chain, the.events.wait));

	struct feed feed = { .chain = the.chain, .event = the.events.wait };
	feed_fork(&feed, outsider, pid, pid);
	feed_fork(&feed, pid, pid, tid);
	give((struct wire_record){ .kind = WIRE_FACT, .pid = pid, .tid = pid }, 0, NULL, 0, 0);
	give_totals(pid, pid);
	give_totals(pid, tid);
	feed_fork(&feed, outsider, pid, pid);
	give_totals(pid, pid);
	buffer_release(&feed.scratch);

	ARRAY_FOR_EACH(rec, the.tape.records)
		if (note_parse(rec, &note) && note.kind == NOTE_THREAD)
			buffer_printf(&totals, "%s ", note.thread.tid == pid ? "leader" : "other");
	assert_string_equal(buffer_string(&totals), "leader other ");
}

#define stream_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		stream_test(a_long_wait_goes_in_parts_that_meet),
		stream_test(a_checkpoint_leaves_a_wait_that_may_yet_be_sampled),
		stream_test(a_wait_that_ends_while_it_is_listed_counts_once),
		stream_test(a_wait_that_ends_after_the_stop_counts_once),
		stream_test(a_dump_with_holes_is_mended_from_the_earlier_copy),
		stream_test(a_copy_from_after_the_wait_is_not_used),
		stream_test(a_process_that_cannot_be_read_costs_only_its_own_stacks),
		stream_test(a_large_dump_is_joined_only_with_its_own_parts),
		stream_test(no_name_from_another_pid_namespace_is_stored),
		stream_test(a_timeout_is_named_though_its_wake_went_unseen),
		stream_test(an_exit_keeps_its_status_and_its_last_wait),
		stream_test(a_filtered_process_is_recorded_until_its_pid_is_used_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
