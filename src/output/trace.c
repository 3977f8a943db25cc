/*
 * Trace events, for Perfetto and Chrome: a slice for each wait, one inside it for its time in the
 * run queue, and an arrow from the waker. Above them, tracks for the phases and the critical path.
 */
#include <inttypes.h>

#include "base/units.h"
#include "output/format.h"
#include "output/json.h"
#include "output/title.h"
#include "output/whole_path.h"
#include "output/why_phrase.h"

/* Above the kernel's highest pid, so that the ids of several recordings stay apart. */
#define SOURCE_ID_STEP UINT64_C(10000000)
#define RUN_ID 9000000

struct trace {
	struct json json;
	struct buffer text;
	uint64_t arrows;
};

static void trace_release(struct trace *trace)
{
	json_release(&trace->json);
	buffer_release(&trace->text);
}

static const char *take_text(struct trace *trace)
{
	const char *text = buffer_string(&trace->text);

	trace->text.size = 0;
	return text;
}

static void put_time(struct json *json, const char *key, uint64_t ns)
{
	json_real(json, key, (double)ns / NS_PER_US, 3);
}

static void begin_event(struct json *json, const char *phase, const char *category,
			const char *name, const struct profile_thread *thread, uint64_t ns)
{
	uint64_t base = thread->source->index * SOURCE_ID_STEP;

	json_object(json, NULL);
	json_string(json, "ph", phase);
	json_string(json, "cat", category);
	json_string(json, "name", name);
	json_number(json, "pid", base + thread->pid);
	json_number(json, "tid", base + thread->tid);
	put_time(json, "ts", ns);
}

static void put_name(struct json *json, const char *kind, const struct profile_thread *thread,
		     const char *name)
{
	begin_event(json, "M", "__metadata", kind, thread, 0);
	json_object(json, "args");
	json_string(json, "name", name);
	json_object_end(json);
	json_object_end(json);
}

static void put_names(struct trace *trace, const struct profile *profile)
{
	ARRAY_FOR_EACH(each, profile->threads) {
		const struct profile_thread *thread = *each;

		put_name(&trace->json, "thread_name", thread, thread->comm);
		if (thread->pid != thread->tid)
			continue;
		buffer_printf(&trace->text, "%s", profile_process_label(thread->process));
		if (profile->sources.count > 1)
			buffer_printf(&trace->text, " on %s", thread->source->host);
		put_name(&trace->json, "process_name", thread, take_text(trace));
	}
}

/* One string with a frame a line: viewers show an array as a row for each item. */
static void put_stack(struct trace *trace, const struct profile_stack *stack)
{
	for (size_t i = 0; stack && i < stack->depth; i++) {
		if (i)
			buffer_u8(&trace->text, '\n');
		buffer_put(&trace->text, stack->frames[i]->name, strlen(stack->frames[i]->name));
	}
	json_string(&trace->json, "stack", take_text(trace));
}

static void put_wait(struct trace *trace, const struct profile_span *span, uint64_t begin_ns)
{
	const struct profile_wait *wait = span->wait;
	struct json *json = &trace->json;

	buffer_printf(&trace->text, "%s", reason_name(wait->reason));
	if (wait->stack->site && wait->reason != REASON_RUN_QUEUE)
		buffer_printf(&trace->text, " in %s", wait->stack->site->name);
	begin_event(json, "X", "wait", take_text(trace), span->thread, begin_ns);
	put_time(json, "dur", span->end_ns - begin_ns);
	json_object(json, "args");
	json_string(json, "state", profile_wait_state(wait));
	json_string(json, "reason", reason_name(wait->reason));
	json_bool(json, "idle", wait->idle);
	json_bool(json, "sampled", span->detail->flags & WAIT_SAMPLED);
	json_number(json, "weight_ns", span->weight_ns);
	json_known(json, "woken_by", span->detail->waker_comm);
	json_known(json, "command", wait->command ? wait->command->label : NULL);
	json_known(json, "object", span->detail->object ? span->detail->object->name : NULL);
	json_known(json, "source", wait->stack->source);
	json_known(json, "test", wait->test);
	json_known(json, "phase", wait->phase);
	put_stack(trace, wait->stack);
	json_object_end(json);
	json_object_end(json);
}

/*
 * An arrow joins two slices, so the waker gets one of a nanosecond. Chrome finds them only by the
 * arrow's own category and times, which must differ.
 */
static void put_arrow(struct trace *trace, const struct profile_span *span)
{
	struct json *json = &trace->json;
	uint64_t before_ns = span->woken_ns - 1;

	buffer_printf(&trace->text, "%s %s",
		      span->detail->flags & WAIT_FIRST_RUN ? "starts" : "wakes",
		      span->thread->comm);
	begin_event(json, "X", "wake", take_text(trace), span->waker, before_ns);
	put_time(json, "dur", 1);
	json_object(json, "args");
	put_stack(trace, span->detail->waker_stack);
	json_object_end(json);
	json_object_end(json);

	begin_event(json, "s", "wake", "wake", span->waker, before_ns);
	json_number(json, "id", ++trace->arrows);
	json_object_end(json);

	begin_event(json, "f", "wake", "wake", span->thread, span->woken_ns);
	json_number(json, "id", trace->arrows);
	json_string(json, "bp", "e");
	json_object_end(json);
}

static void put_spans(struct trace *trace, const struct profile *profile)
{
	const struct profile_span *last = NULL;

	ARRAY_FOR_EACH(span, profile->spans) {
		uint64_t begin_ns = span->begin_ns;

		/* Viewers drop slices that overlap, as samples of running time can. */
		if (last && last->thread == span->thread)
			begin_ns = MIN(MAX(begin_ns, last->end_ns), span->end_ns);
		last = span;

		put_wait(trace, span, begin_ns);
		if (span->woken_ns >= span->end_ns || span->woken_ns < begin_ns)
			continue;
		if (span->waker && span->woken_ns)
			put_arrow(trace, span);
		if (span->woken_ns > begin_ns || span->waker) {
			begin_event(&trace->json, "X", "wake", "waiting for a CPU", span->thread,
				    span->woken_ns);
			put_time(&trace->json, "dur", span->end_ns - span->woken_ns);
			json_object_end(&trace->json);
		}
	}
}

/* A made-up thread of a made-up process, with ids that no task has. */
static struct profile_thread begin_track(struct trace *trace, const struct profile_source *source,
					 uint32_t number, const char *name)
{
	struct profile_thread track = { .source = source, .pid = RUN_ID, .tid = RUN_ID + number };

	put_name(&trace->json, "process_name", &track, "The run");
	put_name(&trace->json, "thread_name", &track, name);
	return track;
}

static void put_phases(struct trace *trace, const struct profile_source *source)
{
	if (!source->phases.count)
		return;

	struct profile_thread track = begin_track(trace, source, 1, "Phases");
	ARRAY_FOR_EACH(phase, source->phases) {
		begin_event(&trace->json, "X", "phase", phase->name, &track, phase->begin_ns);
		put_time(&trace->json, "dur", profile_phase_end(source, phase) - phase->begin_ns);
		json_object_end(&trace->json);
	}
}

static void put_path(struct trace *trace, const struct profile *profile)
{
	AUTO_CRITICAL_PATH struct critical_path path = { 0 };
	AUTO(error_free) struct error *none = whole_path_find(profile, &path);
	struct json *json = &trace->json;

	if (none || !path.root)
		return;

	struct profile_thread track = begin_track(trace, path.root->source, 0, "Critical path");
	ARRAY_FOR_EACH(segment, path.segments) {
		phrase_activity(&trace->text, &segment->step->what);
		begin_event(json, "X", "path", take_text(trace), &track, segment->begin_ns);
		put_time(json, "dur", segment->ns);
		json_object(json, "args");
		json_number(json, "tid", segment->step->what.thread->tid);
		json_object_end(json);
		json_object_end(json);
	}
}

static struct error *write_trace(const struct profile *profile,
				 const struct format_options *options, FILE *out)
{
	__attribute__((cleanup(trace_release))) struct trace trace = { 0 };
	struct json *json = &trace.json;

	TRY(json_start(json, out, false));
	json_object(json, NULL);
	json_array(json, "traceEvents");
	put_names(&trace, profile);
	ARRAY_FOR_EACH(source, profile->sources)
		put_phases(&trace, *source);
	put_path(&trace, profile);
	put_spans(&trace, profile);
	json_array_end(json);
	json_string(json, "displayTimeUnit", "ms");

	TRY(title_of(profile, options, &trace.text));
	json_object(json, "otherData");
	json_string(json, "title", take_text(&trace));
	json_string(json, "exporter", "offcpu-rec " OFFCPU_VERSION);
	json_number(json, "lost_ns", profile->lost.ns);
	json_bool(json, "cut_short", profile->cut_short);
	json_object_end(json);
	json_object_end(json);
	fputc('\n', out);
	return json_finish(json);
}

const struct format format_trace = {
	.by_thread = true,
	.max_spans = SIZE_MAX,
	.write = write_trace,
};
