#include "profile/build/collector.h"

#include "profile/build/meaning.h"
#include "profile/build/recent_wakers.h"
#include "profile/build/resolver.h"
#include "profile/build/roster.h"
#include "profile/store.h"
#include "profile/build/tally.h"

struct collector {
	struct profile *profile;
	struct tally tally;
	struct resolver *resolver;
	struct roster roster;
	struct event_roles roles;
	struct ledger ledger;
	struct table open_waits; /* from a tid to a struct stretch */
	struct hold_up hold_up;
	struct recent_wakers wakers;
};

struct error *collector_new(const struct collector_setup *setup, struct collector **out)
{
	AUTO(collector_free) struct collector *c = calloc(1, sizeof(*c));

	if (!c)
		return error_no_memory();
	c->profile = setup->profile;
	c->tally = (struct tally){ &c->ledger, setup->options, setup->filter };
	c->ledger.profile = c->profile;
	c->ledger.source = store_source(c->profile, setup->path);
	if (!c->ledger.source)
		return error_no_memory();
	c->roster = (struct roster){ .profile = c->profile,
				     .source = c->ledger.source,
				     .machine = setup->machine,
				     .first_wait = c->profile->waits.count };
	TRY(resolver_new(setup, &c->resolver));
	*out = TAKE(c);
	return NULL;
}

void collector_free(struct collector *c)
{
	if (!c)
		return;
	resolver_free(c->resolver);
	roster_release(&c->roster);
	event_roles_release(&c->roles);
	table_release(&c->open_waits);
	free(c);
}

struct hold_up collector_hold_up(const struct collector *c)
{
	return c->hold_up;
}

static struct error *find_waker(struct collector *c, struct stretch *stretch)
{
	const struct wait_payload *wait = &stretch->wait;
	const struct task *waker =
		wait->waker_kind == WAKER_TASK ? roster_find(&c->roster, wait->waker_tid) : NULL;

	if (wait->waker_kind == WAKER_NONE)
		return NULL;
	stretch->waker.thread = waker ? waker->thread : NULL;
	stretch->waker.is_child = stretch_reason(stretch) == REASON_PIPE &&
				  roster_descends(&c->roster, waker, stretch->pid);
	stretch->waker.stack = recent_wakers_stack(&c->wakers, wait->waker_id);
	stretch->waker.comm = recent_wakers_name(&c->wakers, c->profile, wait);
	return stretch->waker.comm ? NULL : error_no_memory();
}

/* A wait that is still open is held back until the thread's next one shows whether it goes on. */
static struct error *add_wait(struct collector *c, struct stretch *stretch)
{
	struct stretch *open =
		table_count(&c->open_waits)
			? table_find(&c->open_waits, &stretch->tid, sizeof(stretch->tid))
			: NULL;

	if (open) {
		struct stretch whole = *open;
		uint64_t before_ns = stretch_hold_up(open);

		table_remove(&c->open_waits, open);
		if (stretch_extend(&whole, stretch)) {
			*stretch = whole;
			c->hold_up.before_ns = before_ns;
		} else {
			TRY(tally_add(&c->tally, &whole, true));
		}
	}
	c->hold_up.after_ns = stretch_hold_up(stretch);
	if (!(stretch->wait.flags & WAIT_CLIPPED_END))
		return tally_add(&c->tally, stretch, true);
	open = table_intern(&c->open_waits, &stretch->tid, sizeof(stretch->tid), sizeof(*open),
			    NULL);
	if (!open)
		return error_no_memory();
	*open = *stretch;
	return NULL;
}

static struct error *add_time(struct collector *c, const struct meaning *meaning, unsigned cpumode)
{
	const struct sample *sample = &meaning->sample;
	const struct task *task = roster_intern(&c->roster, sample->who.pid, sample->who.tid);

	if (!task)
		return error_no_memory();
	c->profile->unfiltered.samples++;
	c->profile->unfiltered.off_cpu_ns += meaning->kind == MEANS_WAIT ? sample->period : 0;
	if (!filter_keeps_task(c->tally.filter, task->pid, task->tid, task->comm))
		return NULL;

	struct stretch stretch = {
		.thread = task->thread,
		.pid = task->pid,
		.tid = task->tid,
		.comm = task->comm,
		.bystander = roster_is_bystander(&c->roster, task),
		.running = meaning->kind == MEANS_RUNNING,
		.undated = meaning->undated,
		.end_ns = sample->who.time,
		.period_ns = sample->period,
		.wait = meaning->wait,
	};
	/* A summary shows neither where threads ran nor where they were preempted. */
	if (c->tally.options->brief && (stretch.running || stretch.wait.state == WAIT_PREEMPTED))
		TRY(resolver_blank_stack(c->resolver, sample, &stretch.stack));
	else
		TRY(resolver_stack(c->resolver, sample, cpumode, &stretch.stack));
	if (stretch.running)
		return tally_add(&c->tally, &stretch,
				 c->tally.options->running || !c->roles.has_waits);
	TRY(find_waker(c, &stretch));
	return add_wait(c, &stretch);
}

static struct error *on_sample(struct collector *c, const struct record *rec)
{
	struct meaning meaning;

	TRY(meaning_of_sample(&c->roles, rec, &meaning));
	if (meaning.kind == MEANS_NOTHING)
		return NULL;
	if (!meaning.undated)
		ledger_see_time(&c->ledger, meaning.sample.who.time);
	if (meaning.kind == MEANS_WAKER)
		return resolver_stack(c->resolver, &meaning.sample, record_cpumode(rec),
				      recent_wakers_add(&c->wakers, meaning.waker_id));
	return add_time(c, &meaning, record_cpumode(rec));
}

struct error *collector_record(struct collector *c, const struct record *rec)
{
	c->hold_up = (struct hold_up){ 0 };
	if (rec->type == PERF_RECORD_SAMPLE)
		return on_sample(c, rec);
	if (rec->type == RECORD_ATTR)
		return event_roles_add(&c->roles, rec->event);
	TRY(resolver_update(c->resolver, rec));
	TRY(ledger_update(&c->ledger, rec));
	return roster_update(&c->roster, rec);
}

struct error *collector_finish(struct collector *c)
{
	struct profile_source *source = c->ledger.source;
	struct time_window window = filter_window(c->tally.filter);

	TRY(event_roles_check(&c->roles, source->path));
	TABLE_FOR_EACH(struct stretch, open, &c->open_waits)
		TRY(tally_add(&c->tally, open, true));
	TRY(resolver_finish(c->resolver));
	ledger_finish(&c->ledger);
	roster_finish(&c->roster, &c->ledger);
	source->has_waits = c->roles.has_waits;
	source->has_running = c->roles.has_running;
	c->profile->duration_ns += time_window_clamp(window, source->duration_ns) - window.from_ns;
	return NULL;
}
