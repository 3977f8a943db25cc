#include "profile/build/collector.h"

#include "profile/build/aggregator.h"
#include "profile/build/fact_reader.h"
#include "profile/build/recent_wakers.h"
#include "profile/build/resolver.h"
#include "profile/build/sample_role.h"
#include "profile/build/switch_waits.h"
#include "profile/build/thread_table.h"
#include "profile/store.h"

static const struct fact_reader *const readers[] = {
	&command_reader, &object_reader,    &exit_reader, &cpu_reader,
	&phase_reader,	 &goroutine_reader, &gil_reader,
};

struct collector {
	struct profile *profile;
	struct aggregator aggregator;
	struct resolver *resolver;
	struct thread_table thread_table;
	struct event_roles roles;
	struct stream_info info;
	struct table open_waits; /* from a tid to a struct resolved_sample */
	struct cut_waits *cut_waits;
	struct switch_waits switches;
	struct stall_length stall;
	struct recent_wakers wakers;
	struct fact_context facts[COUNT_OF(readers)];
	size_t reader_count; /* that have a state */
};

struct error *collector_new(const struct collector_setup *setup, struct collector **out)
{
	AUTO(collector_free) struct collector *c = calloc(1, sizeof(*c));

	if (!c)
		return error_no_memory();
	c->profile = setup->profile;
	c->aggregator = (struct aggregator){ c->profile, setup->options, setup->filter };
	c->cut_waits = setup->cut_waits;
	c->info.profile = c->profile;
	c->info.source = store_source(c->profile, setup->path);
	if (!c->info.source)
		return error_no_memory();
	c->thread_table = (struct thread_table){ .profile = c->profile,
						 .source = c->info.source,
						 .machine = setup->machine,
						 .info = &c->info };
	TRY(resolver_new(setup, &c->resolver));
	for (size_t i = 0; i < COUNT_OF(readers); i++) {
		c->facts[i] = (struct fact_context){ c->profile,
						     c->info.source,
						     &c->info,
						     &c->thread_table,
						     calloc(1, readers[i]->state_size ?: 1),
						     c->resolver,
						     setup->late_phases };
		if (!c->facts[i].state)
			return error_no_memory();
		c->reader_count++;
	}
	*out = TAKE(c);
	return NULL;
}

void collector_free(struct collector *c)
{
	if (!c)
		return;
	for (size_t i = 0; i < c->reader_count; i++) {
		if (readers[i]->release)
			readers[i]->release(c->facts[i].state);
		free(c->facts[i].state);
	}
	resolver_free(c->resolver);
	thread_table_release(&c->thread_table);
	event_roles_release(&c->roles);
	switch_waits_release(&c->switches);
	table_release(&c->open_waits);
	free(c);
}

struct stall_length collector_stall(const struct collector *c)
{
	return c->stall;
}

static struct error *find_waker(struct collector *c, struct resolved_sample *resolved)
{
	const struct wait_payload *wait = &resolved->wait;
	const struct profile_thread *waker =
		wait->waker_kind == WAKER_TASK
			? thread_table_find(&c->thread_table, wait->waker_tid)
			: NULL;

	if (wait->waker_kind == WAKER_NONE)
		return NULL;
	resolved->waker.thread = waker;
	resolved->waker.is_child =
		waker && profile_process_is_below(waker->process, resolved->thread->process);
	resolved->waker.stack = recent_wakers_stack(&c->wakers, wait->waker_id);
	/* A runtime may have given it a name of which the kernel keeps only the start. */
	if (waker && strncmp(waker->comm, wait->waker_comm, COMM_SIZE - 1) == 0)
		resolved->waker.comm = waker->comm;
	else
		resolved->waker.comm = store_string(c->profile, wait->waker_comm);
	return resolved->waker.comm ? NULL : error_no_memory();
}

static struct error *add_whole_wait(struct collector *c, const struct resolved_sample *resolved)
{
	if (!c->cut_waits || !(resolved->wait.flags & (WAIT_CLIPPED_BEGIN | WAIT_CLIPPED_END)))
		return aggregator_add(&c->aggregator, resolved, true);
	return ARRAY_PUSH(c->cut_waits->parts, *resolved) ? NULL : error_no_memory();
}

/* A wait that is still open is held back until the thread's next one shows whether it goes on. */
static struct error *add_wait(struct collector *c, struct resolved_sample *resolved)
{
	uint32_t tid = resolved->thread->tid;
	struct resolved_sample *open =
		table_count(&c->open_waits) ? table_find(&c->open_waits, &tid, sizeof(tid)) : NULL;

	if (open) {
		struct resolved_sample whole = *open;
		uint64_t before_ns = resolved_sample_stall_ns(open);

		table_remove(&c->open_waits, open);
		if (whole.thread == resolved->thread && resolved_sample_extend(&whole, resolved)) {
			*resolved = whole;
			c->stall.before_ns = before_ns;
		} else {
			TRY(add_whole_wait(c, &whole));
		}
	}
	c->stall.after_ns = resolved_sample_stall_ns(resolved);
	if (!(resolved->wait.flags & WAIT_CLIPPED_END))
		return add_whole_wait(c, resolved);
	open = table_intern(&c->open_waits, &tid, sizeof(tid), sizeof(*open), NULL);
	if (!open)
		return error_no_memory();
	*open = *resolved;
	return NULL;
}

static struct error *add_time(struct collector *c, const struct sample_role *role, unsigned cpumode)
{
	const struct sample *sample = &role->sample;
	struct profile_thread *thread =
		thread_table_intern(&c->thread_table, sample->who.pid, sample->who.tid);

	if (!thread)
		return error_no_memory();
	c->profile->unfiltered.samples++;
	c->profile->unfiltered.off_cpu_ns += role->kind == SAMPLE_IS_WAIT ? sample->period : 0;
	if (!c->profile->store->holds_spans && !c->aggregator.options->unfiltered_spans &&
	    !filter_keeps_thread(c->aggregator.filter, thread, thread->comm))
		return NULL;

	struct resolved_sample resolved = {
		.thread = thread,
		.comm = thread->comm,
		.command = thread->process->command,
		.running = role->kind == SAMPLE_IS_RUNNING,
		.undated = role->undated,
		.origin_ns = c->info.first_ns,
		.end_ns = role->undated ? c->info.last_ns : sample->who.time,
		.period_ns = sample->period,
		.wait = role->wait,
	};
	TRY(resolver_stack(c->resolver, sample, cpumode, &resolved.stack));
	resolved.test = resolved.stack->test;
	if (!resolved.test && resolved.stack->in_rust_test && thread->tid != thread->pid)
		resolved.test = thread->comm;
	if (!resolved.running)
		TRY(find_waker(c, &resolved));
	for (size_t i = 0; i < c->reader_count; i++)
		if (readers[i]->sample)
			TRY(readers[i]->sample(&c->facts[i], &resolved));
	if (resolved.running)
		return aggregator_add(&c->aggregator, &resolved,
				      c->aggregator.options->running ||
					      !(c->roles.has_waits || c->switches.sees_returns));
	return add_wait(c, &resolved);
}

static struct error *add_tracepoint(struct collector *c, const struct sample_role *role,
				    unsigned cpumode)
{
	const struct sample *sample = &role->sample;
	struct resolved_sample who = { 0 };

	if (sample->who.tid && sample->who.tid != UINT32_MAX) {
		who.thread =
			thread_table_intern(&c->thread_table, sample->who.pid, sample->who.tid);
		if (!who.thread)
			return error_no_memory();
		who.comm = who.thread->comm;
		TRY(resolver_stack(c->resolver, sample, cpumode, &who.stack));
	}
	if (role->kind == SAMPLE_IS_SWITCH)
		return switch_waits_add_switch(&c->switches, sample, who.thread ? &who : NULL);
	return switch_waits_add_wake(&c->switches, sample, who.thread ? &who : NULL);
}

static struct error *add_switch_wait(void *context, struct resolved_sample *wait)
{
	struct collector *c = context;

	c->roles.has_waits = true;
	c->profile->unfiltered.samples++;
	c->profile->unfiltered.off_cpu_ns += wait->period_ns;
	wait->origin_ns = c->info.first_ns;
	wait->waker.is_child =
		wait->waker.thread &&
		profile_process_is_below(wait->waker.thread->process, wait->thread->process);
	return aggregator_add(&c->aggregator, wait, true);
}

static struct error *on_sample(struct collector *c, const struct record *rec)
{
	struct sample_role role;

	TRY(sample_role_of(&c->roles, rec, &role));
	if (role.kind == SAMPLE_IS_NOTHING)
		return NULL;
	if (!role.undated)
		stream_info_see_time(&c->info, role.sample.who.time);
	if (role.kind == SAMPLE_IS_WAKER)
		return resolver_stack(c->resolver, &role.sample, record_cpumode(rec),
				      recent_wakers_add(&c->wakers, role.waker_id));
	if (role.kind == SAMPLE_IS_SWITCH || role.kind == SAMPLE_IS_WAKE)
		return add_tracepoint(c, &role, record_cpumode(rec));
	return add_time(c, &role, record_cpumode(rec));
}

struct error *collector_record(struct collector *c, const struct record *rec)
{
	c->stall = (struct stall_length){ 0 };
	if (rec->type == PERF_RECORD_SAMPLE)
		return on_sample(c, rec);
	if (rec->type == RECORD_ATTR)
		return event_roles_add(&c->roles, rec->event);
	TRY(resolver_update(c->resolver, rec));
	TRY(switch_waits_update(&c->switches, rec));
	if (!c->info.source->ours)
		TRY(ticks_update(&c->roles.ticks, rec));
	TRY(stream_info_update(&c->info, rec));
	TRY(thread_table_update(&c->thread_table, rec));
	for (size_t i = 0; i < c->reader_count; i++)
		if (readers[i]->record)
			TRY(readers[i]->record(&c->facts[i], rec));
	return NULL;
}

static void prolong(struct resolved_sample *open, uint64_t until_ns)
{
	uint64_t ns = until_ns - MIN(until_ns, open->end_ns);

	open->end_ns += ns;
	open->period_ns += ns;
	open->wait.runqueue_ns += open->wait.woken_ns ? ns : 0;
}

struct error *collector_finish(struct collector *c)
{
	struct profile_source *source = c->info.source;
	struct time_window window = filter_window(c->aggregator.filter);

	TRY(switch_waits_finish(&c->switches, c->info.last_ns, add_switch_wait, c));
	TRY(event_roles_check(&c->roles, source->path));
	TABLE_FOR_EACH(struct resolved_sample, open, &c->open_waits) {
		if (source->cut_short && !open->thread->exited)
			prolong(open, c->info.alive_ns);
		TRY(add_whole_wait(c, open));
	}
	TRY(resolver_finish(c->resolver));
	stream_info_finish(&c->info);
	thread_table_finish(&c->thread_table);
	source->has_waits = c->roles.has_waits;
	source->has_running = c->roles.has_running;
	c->profile->duration_ns += time_window_clamp(window, source->duration_ns) - window.from_ns;
	for (size_t i = 0; i < c->reader_count; i++)
		if (readers[i]->finish)
			TRY(readers[i]->finish(&c->facts[i]));
	return NULL;
}
