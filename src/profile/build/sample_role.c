#include "profile/build/sample_role.h"

#include "base/text.h"

/* perf record --off-cpu writes its sums last, with time stamps from here on. */
#define PERF_OFF_CPU_TIME (UINT64_MAX << 32)

enum role {
	ROLE_NONE,
	ROLE_WAIT,
	ROLE_WAKER,
	ROLE_SWITCH,
	ROLE_WAKE,
	ROLE_CLOCK,	/* its period is running time */
	ROLE_FREQUENCY, /* each sample is one tick of running time */
};

struct event_role {
	const struct event *event;
	enum role role;
};

struct error *event_roles_add(struct event_roles *roles, const struct event *event)
{
	while (roles->events.count <= event->index)
		if (!ARRAY_PUSH(roles->events, (struct event_role){ 0 }))
			return error_no_memory();
	roles->events.items[event->index].event = event;
	roles->settled = false;
	return NULL;
}

void event_roles_release(struct event_roles *roles)
{
	free(roles->events.items);
	table_release(&roles->ticks.last_times);
}

static bool name_starts(const struct event *event, const char *prefix)
{
	return event && event->name && starts_with(event->name, prefix);
}

static enum role natural_role(const struct event *event, bool has_sched_stat)
{
	if (!event)
		return ROLE_NONE;
	if (name_starts(event, EVENT_NAME_WAIT))
		return ROLE_WAIT;
	if (name_starts(event, EVENT_NAME_WAKER))
		return ROLE_WAKER;
	/* As `inject -s` leaves it: the switch's stack, with the sleep as its period. */
	if (name_starts(event, "sched:sched_switch"))
		return has_sched_stat ? ROLE_WAIT : ROLE_SWITCH;
	if (name_starts(event, "sched:sched_waking") ||
	    (name_starts(event, "sched:sched_wakeup") &&
	     !name_starts(event, "sched:sched_wakeup_new")))
		return ROLE_WAKE;

	const struct perf_event_attr *attr = &event->attr;
	if (attr->type == PERF_TYPE_SOFTWARE)
		return attr->config <= PERF_COUNT_SW_TASK_CLOCK && attr->sample_period ? ROLE_CLOCK
										       : ROLE_NONE;

	bool cycles = (attr->type == PERF_TYPE_HARDWARE &&
		       (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES) ||
		      (event->name && strstr(event->name, "cycles"));
	return cycles && attr->freq && attr->sample_freq ? ROLE_FREQUENCY : ROLE_NONE;
}

/* A processor with two kinds of core has one cycles event for each. */
static bool counts_other_cores(const struct event *first, const struct event *event)
{
	return first->attr.type == PERF_TYPE_HARDWARE && event->attr.type == PERF_TYPE_HARDWARE &&
	       first->attr.config >> 32 != event->attr.config >> 32;
}

static bool has_event(const struct event_roles *roles, const char *prefix)
{
	ARRAY_FOR_EACH(entry, roles->events)
		if (name_starts(entry->event, prefix))
			return true;
	return false;
}

void event_roles_settle(struct event_roles *roles)
{
	const struct event *running = NULL;
	bool has_sched_stat = has_event(roles, "sched:sched_stat_") &&
			      !has_event(roles, "sched:sched_stat_runtime");

	ARRAY_FOR_EACH(entry, roles->events) {
		entry->role = natural_role(entry->event, has_sched_stat);
		roles->has_waits |= entry->role == ROLE_WAIT;
		if (entry->role != ROLE_CLOCK && entry->role != ROLE_FREQUENCY)
			continue;
		/* A second measure of the same running time would count it twice. */
		if (!running)
			running = entry->event;
		else if (!counts_other_cores(running, entry->event))
			entry->role = ROLE_NONE;
	}
	roles->has_running = running != NULL;
	roles->settled = true;
}

struct error *event_roles_check(struct event_roles *roles, const char *name)
{
	event_roles_settle(roles);
	if (roles->has_waits || roles->has_running)
		return NULL;

	const struct event *first = roles->events.count ? roles->events.items[0].event : NULL;
	return error_new(
		"%s counts %.80s, which is no measure of time; read it with perf report, or record with 'offcpu-rec -- COMMAND'",
		name, first && first->name ? first->name : "an unnamed event");
}

/* Since Linux 6.16, perf's BPF program puts the real fields in RAW. */
static void unpack_perf_wait(struct sample *sample)
{
	struct cursor raw = cursor_over(sample->raw.data, sample->raw.size, sample->swap);
	uint32_t pid = cursor_u32(&raw), tid = cursor_u32(&raw);
	uint64_t period = cursor_u64(&raw), depth = cursor_u64(&raw);
	const uint8_t *callchain = cursor_take_array(&raw, depth, sizeof(uint64_t));

	if (raw.overrun)
		return;
	sample->who.pid = pid;
	sample->who.tid = tid;
	sample->period = period;
	sample->ip = 0;
	sample->callchain = (struct span){ callchain, depth * sizeof(uint64_t) };
}

static void read_wait(const struct event *event, struct sample_role *out)
{
	struct sample *sample = &out->sample;

	out->kind = SAMPLE_IS_WAIT;
	if (event->attr.type == PERF_TYPE_TRACEPOINT) {
		if (sample->period <= 1) /* a bare switch */
			out->kind = SAMPLE_IS_NOTHING;
	} else if (event->attr.config == PERF_COUNT_SW_BPF_OUTPUT) {
		unpack_perf_wait(sample);
	} else if (wait_payload_parse(sample, &out->wait)) {
		return;
	}
	out->undated |= sample->who.time >= PERF_OFF_CPU_TIME;
	out->wait = (struct wait_payload){
		.begin_ns = sample->who.time - MIN(sample->period, sample->who.time),
	};
}

struct error *sample_role_of(struct event_roles *roles, const struct record *rec,
			     struct sample_role *out)
{
	const struct event *event = rec->event;
	struct waker_payload waker = { 0 };

	if (!roles->settled)
		event_roles_settle(roles);
	out->kind = SAMPLE_IS_NOTHING;
	if (!event || event->index >= roles->events.count)
		return NULL;

	enum role role = roles->events.items[event->index].role;
	if (role == ROLE_NONE)
		return NULL;
	TRY(sample_parse(rec, &out->sample));
	out->undated = !out->sample.who.time;
	if (role == ROLE_WAIT) {
		read_wait(event, out);
	} else if (role == ROLE_SWITCH || role == ROLE_WAKE) {
		if (out->sample.period <= 1 && !out->undated) /* else some are left out */
			out->kind = role == ROLE_SWITCH ? SAMPLE_IS_SWITCH : SAMPLE_IS_WAKE;
	} else if (role == ROLE_WAKER) {
		out->kind = waker_payload_parse(&out->sample, &waker) ? SAMPLE_IS_WAKER
								      : SAMPLE_IS_NOTHING;
		out->waker_id = waker.id;
	} else {
		bool has_period = event->attr.sample_type & PERF_SAMPLE_PERIOD;

		if (event->attr.freq && event->attr.sample_freq &&
		    (role == ROLE_FREQUENCY || !has_period))
			TRY(ticks_measure(&roles->ticks, event->attr.sample_freq, &out->sample.who,
					  &out->sample.period));
		out->kind = SAMPLE_IS_RUNNING;
		out->wait = (struct wait_payload){
			.begin_ns = out->sample.who.time -
				    MIN(out->sample.period, out->sample.who.time),
		};
	}
	return NULL;
}
