/* The whole profile, for scripts. Fields are only ever added. */
#include "output/json.h"

#include "output/format.h"

void json_stack(struct json *json, const char *key, const struct profile_stack *stack)
{
	AUTO_BUFFER struct buffer name = { 0 };

	json_array(json, key);
	for (size_t i = 0; stack && i < stack->depth; i++) {
		const struct profile_frame *frame = stack->frames[i];

		name.size = 0;
		if (frame->kernel)
			buffer_printf(&name, "%s_[k]", frame->name);
		json_string(json, NULL, frame->kernel ? buffer_string(&name) : frame->name);
	}
	json_array_end(json);
	json->failed |= name.failed;
}

static void write_script_frames(struct json *json, const struct profile_stack *stack)
{
	bool any = false;

	for (size_t i = 0; i < stack->user_depth; i++) {
		const struct profile_frame *frame = stack->frames[i];

		if (frame->kind != FRAME_SCRIPT)
			continue;
		if (!any)
			json_array(json, "script_frames");
		any = true;
		json_object(json, NULL);
		json_string(json, "function", frame->name);
		json_known(json, "file", frame->source_file);
		if (frame->line)
			json_number(json, "line", frame->line);
		json_number(json, "index", i);
		json_object_end(json);
	}
	if (any)
		json_array_end(json);
}

void json_site(struct json *json, const struct profile_stack *stack)
{
	json_string(json, "site", stack && stack->site ? stack->site->name : "");
}

void json_known(struct json *json, const char *key, const char *text)
{
	if (text)
		json_string(json, key, text);
}

void json_loss(struct json *json, const struct profile_loss *lost)
{
	json_object(json, "lost");
	json_number(json, "samples", lost->samples);
	json_number(json, "ns", lost->ns);
	json_number(json, "sideband_records", lost->sideband_records);
	json_number(json, "threads", lost->threads);
	json_object_end(json);
}

static void write_phases(struct json *json, const struct profile_source *source)
{
	if (!source->phases.count)
		return;
	json_array(json, "phases");
	ARRAY_FOR_EACH(phase, source->phases) {
		json_object(json, NULL);
		json_string(json, "phase", phase->name);
		json_number(json, "begin_ns", phase->begin_ns);
		json_number(json, "ns", profile_phase_end(source, phase) - phase->begin_ns);
		json_object_end(json);
	}
	json_array_end(json);
}

static void write_cpus(struct json *json, const struct profile_cpus *cpus)
{
	if (!cpus->online && !cpus->allowed)
		return;
	json_object(json, "cpus");
	json_number(json, "online", cpus->online);
	json_number(json, "allowed", cpus->allowed);
	json_number(json, "stolen_ns", cpus->stolen_ns);
	if (cpus->quota)
		json_real(json, "quota", cpus->quota, 3);
	json_known(json, "cgroup", cpus->quota_cgroup);
	json_object_end(json);
}

void json_parked(struct json *json, const char *key, const struct profile_process *process)
{
	json_array(json, key);
	ARRAY_FOR_EACH(parked, process->parked) {
		json_object(json, NULL);
		json_number(json, "count", parked->count);
		json_known(json, "call", parked->call);
		json_known(json, "site", parked->function);
		json_known(json, "source", parked->source);
		json_object_end(json);
	}
	json_array_end(json);
}

static void write_process(struct json *json, const struct profile_process *process)
{
	json_object(json, NULL);
	json_signed(json, "pid", (int32_t)process->pid);
	if (process->parent)
		json_signed(json, "parent_pid", (int32_t)process->parent->pid);
	json_string(json, "comm", process->first_thread->comm);
	json_string(json, "host", process->source->host);
	json_known(json, "command", process->command ? process->command->label : NULL);
	json_known(json, "directory", process->directory);
	json_bool(json, "of_command", process->of_command);
	json_number(json, "begin_ns", process->begin_ns);
	json_number(json, "ns", process->end_ns - process->begin_ns);
	if (process->exit.known && process->exit.signal) {
		json_signed(json, "signal", process->exit.signal);
		json_known(json, "killed_by", process->exit.killer_comm);
	} else if (process->exit.known) {
		json_signed(json, "exit_status", process->exit.status);
	}
	if (process->parked.count)
		json_parked(json, "parked_goroutines", process);
	json_object_end(json);
}

static void write_source(struct json *json, const struct profile_source *source)
{
	json_object(json, NULL);
	json_string(json, "path", source->path);
	json_string(json, "host", source->host);
	json_string(json, "command", source->command);
	json_number(json, "command_pid", source->command_pid);
	json_number(json, "duration_ns", source->duration_ns);
	json_bool(json, "cut_short", source->cut_short);
	write_phases(json, source);
	write_cpus(json, &source->cpus);
	json_object_end(json);
}

static void write_thread(struct json *json, const struct profile_thread *thread)
{
	json_object(json, NULL);
	json_signed(json, "pid", (int32_t)thread->pid);
	json_signed(json, "tid", (int32_t)thread->tid);
	json_string(json, "comm", thread->comm);
	json_string(json, "host", thread->source->host);
	json_number(json, "off_cpu_ns", thread->off_cpu_ns);
	json_number(json, "runqueue_ns", thread->runqueue_ns);
	json_number(json, "idle_ns", thread->idle_ns);
	json_number(json, "running_ns", thread->running_ns);
	if (thread->exact.known) {
		json_object(json, "exact");
		json_number(json, "waits", thread->exact.waits);
		json_number(json, "off_cpu_ns", thread->exact.off_cpu_ns);
		json_number(json, "runqueue_ns", thread->exact.runqueue_ns);
		json_number(json, "cpu_ns", thread->exact.cpu_ns);
		json_object_end(json);
	}
	json_object_end(json);
}

static void write_waker(struct json *json, const struct profile_waker *waker)
{
	static const char *const kinds[] = {
		[WAKER_NONE] = "none",	     [WAKER_TASK] = "task",
		[WAKER_OUTSIDE] = "outside", [WAKER_INTERRUPT] = "interrupt",
		[WAKER_TIMER] = "timer",
	};

	json_object(json, NULL);
	json_string(json, "comm", waker->comm);
	json_signed(json, "pid", (int32_t)waker->pid);
	json_string(json, "kind", kinds[waker->kind]);
	json_number(json, "ns", waker->ns);
	json_number(json, "count", waker->count);
	json_site(json, waker->stack);
	json_known(json, "source", waker->stack->source);
	json_stack(json, "stack", waker->stack);
	write_script_frames(json, waker->stack);
	json_object_end(json);
}

static void write_objects(struct json *json, const struct profile_wait *wait)
{
	if (!wait->objects.count)
		return;
	json_array(json, "objects");
	ARRAY_FOR_EACH(share, wait->objects) {
		json_object(json, NULL);
		json_string(json, "object", share->object->name);
		json_known(json, "holder", share->object->holder);
		json_number(json, "ns", share->ns);
		json_number(json, "count", share->count);
		json_object_end(json);
	}
	json_array_end(json);
}

static void write_wait(struct json *json, const struct profile_wait *wait)
{
	json_object(json, NULL);
	json_string(json, "comm", wait->comm);
	json_string(json, "host", wait->host);
	json_string(json, "state", profile_wait_state(wait));
	json_string(json, "reason", reason_name(wait->reason));
	json_bool(json, "idle", wait->idle);
	json_number(json, "ns", wait->ns);
	json_number(json, "runqueue_ns", wait->runqueue_ns);
	json_number(json, "count", wait->count);
	json_number(json, "longest_ns", wait->longest_ns);
	json_number(json, "threads", wait->thread_count);
	json_known(json, "command", wait->command ? wait->command->label : NULL);
	json_known(json, "test", wait->test);
	json_known(json, "phase", wait->phase);
	json_known(json, "call", wait->call);
	json_site(json, wait->stack);
	json_known(json, "source", wait->stack->source);
	write_objects(json, wait);
	json_stack(json, "stack", wait->stack);
	write_script_frames(json, wait->stack);
	json_array(json, "woken_by");
	ARRAY_FOR_EACH(waker, wait->wakers)
		write_waker(json, waker);
	json_array_end(json);
	json_object_end(json);
}

/* A thread whose waits were all too short to be sampled still has its exact totals. */
static bool is_worth_listing(const struct profile *profile, const struct profile_thread *thread)
{
	return thread->off_cpu_ns || thread->running_ns ||
	       (thread->exact.known && !profile->filtered);
}

static struct error *write_json(const struct profile *profile,
				UNUSED const struct format_options *options, FILE *out)
{
	AUTO_JSON struct json json = { 0 };
	TRY(json_start(&json, out, true));

	json_object(&json, NULL);
	json_number(&json, "version", 1);
	json_number(&json, "duration_ns", profile->duration_ns);
	json_number(&json, "off_cpu_ns", profile->off_cpu_ns);
	json_number(&json, "runqueue_ns", profile->runqueue_ns);
	json_number(&json, "idle_ns", profile->idle_ns);
	json_number(&json, "running_ns", profile->running_ns);
	json_number(&json, "cut_ns", profile->cut_ns);
	json_bool(&json, "cut_short", profile->cut_short);
	json_loss(&json, &profile->lost);
	json_array(&json, "sources");
	ARRAY_FOR_EACH(source, profile->sources)
		write_source(&json, *source);
	json_array_end(&json);
	json_array(&json, "processes");
	ARRAY_FOR_EACH(process, profile->processes)
		write_process(&json, *process);
	json_array_end(&json);
	json_array(&json, "threads");
	ARRAY_FOR_EACH(thread, profile->threads)
		if (is_worth_listing(profile, *thread))
			write_thread(&json, *thread);
	json_array_end(&json);
	json_array(&json, "waits");
	ARRAY_FOR_EACH(wait, profile->waits)
		write_wait(&json, *wait);
	json_array_end(&json);
	json_object_end(&json);
	return json_finish(&json);
}

const struct format format_json = {
	.running = true,
	.write = write_json,
};
