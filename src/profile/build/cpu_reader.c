/* The CPUs that the job had, who took them, and how far load raised the thresholds. */
#include "base/text.h"
#include "perfdata/scheduling.h"
#include "profile/build/fact_reader.h"

/* The job may use the CPUs of a set if it did at least this share of its work under that set. */
#define LEAST_WORK_DIVISOR 20
#define MAX_SET_SIZE 1024
#define CGROUP_PREFIX "cgroup "
#define QUOTA_PREFIX ", quota "
/* A short job gets a whole period's quota at each of its ends. */
#define QUOTA_OVERRUN 1.5

struct cpu_reading {
	struct table work; /* from a set of CPUs to the job's CPU time in threads that had it */
	struct buffer usual;
	uint64_t first_stolen_ns, last_stolen_ns;
	bool has_cpus;
	const char *throttler; /* "cgroup /ci/job, quota 0.5 CPUs" */
	bool has_several_throttlers;
};

static unsigned count_cpus(const uint8_t *set, size_t size)
{
	unsigned count = 0;

	for (size_t i = 0; i < size; i++)
		count += __builtin_popcount(set[i]);
	return count;
}

static bool is_of_job(const struct fact_context *context, const struct profile_thread *thread)
{
	return thread->source == context->source && !profile_is_bystander(thread->process);
}

static struct error *add_work(const struct fact_context *context, struct profile_thread *thread,
			      struct span set)
{
	struct cpu_reading *reading = context->state;

	set.size = MIN(set.size, MAX_SET_SIZE);
	thread->cpus_allowed = count_cpus(set.data, set.size);
	if (!thread->cpus_allowed || !is_of_job(context, thread))
		return NULL;

	uint64_t *work = table_intern(&reading->work, set.data, set.size, sizeof(*work), NULL);
	if (!work)
		return error_no_memory();
	*work += thread->exact.cpu_ns;
	return NULL;
}

static struct error *read_cpus(const struct fact_context *context, const struct cpus_note *note)
{
	struct cpu_reading *reading = context->state;

	context->source->cpus.online = note->online;
	reading->last_stolen_ns = note->stolen_ns;
	if (TAKE_LEAVING(reading->has_cpus, true))
		return NULL;
	reading->first_stolen_ns = note->stolen_ns;
	buffer_put(&reading->usual, note->allowed.data, note->allowed.size);
	return buffer_check(&reading->usual);
}

static void read_threshold(struct profile_source *source, const struct threshold_note *note)
{
	source->highest_threshold_ns = MAX(source->highest_threshold_ns, note->threshold_ns);
	source->knows_longest_unwritten = true;
	source->longest_unwritten_ns =
		MAX(source->longest_unwritten_ns, note->longest_unwritten_ns);
}

static struct error *read_record(const struct fact_context *context, const struct record *rec)
{
	struct note note;
	struct cpus_note cpus;
	struct affinity_note affinity;
	struct threshold_note threshold;

	if (!note_parse(rec, &note))
		return NULL;
	if (cpus_note_parse(&note, &cpus))
		return read_cpus(context, &cpus);
	if (threshold_note_parse(&note, &threshold))
		read_threshold(context->source, &threshold);

	struct profile_thread *thread = affinity_note_parse(&note, &affinity)
						? thread_table_find(context->threads, affinity.tid)
						: NULL;
	return thread ? add_work(context, thread, affinity.allowed) : NULL;
}

static struct error *read_sample(const struct fact_context *context,
				 struct resolved_sample *resolved)
{
	struct cpu_reading *reading = context->state;
	const struct profile_object *object = resolved->object;
	struct stored_task taker;

	if (object && object->kind == OBJECT_CGROUP && is_of_job(context, resolved->thread)) {
		reading->has_several_throttlers |=
			reading->throttler && reading->throttler != object->name;
		reading->throttler = object->name;
	}
	if (resolved->running || !cpu_taker_find(resolved->wait.sections, &taker))
		return NULL;
	if (taker.tid) {
		resolved->cpu_taker = thread_table_find(context->threads, taker.tid);
		resolved->cpu_taker_comm = resolved->cpu_taker ? resolved->cpu_taker->comm : NULL;
		return NULL;
	}
	resolved->cpu_taker_comm = store_string(context->profile, taker.comm);
	return resolved->cpu_taker_comm ? NULL : error_no_memory();
}

static unsigned count_allowed(const struct cpu_reading *reading)
{
	uint8_t allowed[MAX_SET_SIZE] = { 0 };
	uint64_t most_ns = 0;

	TABLE_FOR_EACH(const uint64_t, work, &reading->work)
		most_ns = MAX(most_ns, *work);
	TABLE_FOR_EACH(const uint64_t, work, &reading->work) {
		size_t size;
		const uint8_t *set = table_key(work, &size);

		for (size_t i = 0; i < size && *work >= most_ns / LEAST_WORK_DIVISOR; i++)
			allowed[i] |= set[i];
	}
	return count_cpus(allowed, sizeof(allowed));
}

/* Its life less its waits and its CPU time, in which the kernel counts no stolen time. */
static uint64_t unaccounted_ns(const struct profile_thread *thread)
{
	uint64_t life_ns = MIN(thread->end_ns - thread->begin_ns, (uint64_t)INT64_MAX);

	return thread->exact.known
		       ? life_ns - MIN(life_ns, thread->exact.off_cpu_ns + thread->exact.cpu_ns)
		       : 0;
}

/* Interrupts are unaccounted for too, so no more is called stolen than the whole machine lost. */
static void share_stolen_time(const struct fact_context *context, uint64_t machine_ns)
{
	double all_ns = 0;

	if (context->source->states != ALL_WAIT_STATES || context->profile->lost.ns)
		return;
	ARRAY_FOR_EACH(thread, context->profile->threads)
		if ((*thread)->source == context->source)
			all_ns += (double)unaccounted_ns(*thread);

	double share = all_ns > (double)machine_ns ? (double)machine_ns / all_ns : 1;
	ARRAY_FOR_EACH(thread, context->profile->threads) {
		if ((*thread)->source != context->source)
			continue;
		(*thread)->exact.stolen_ns = (uint64_t)(share * (double)unaccounted_ns(*thread));
		if (is_of_job(context, *thread))
			context->source->cpus.stolen_ns += (*thread)->exact.stolen_ns;
	}
}

/* Where the job had more CPU time than the quota gives, only a part of it was in that cgroup. */
static struct error *take_quota(const struct fact_context *context, const char *throttler)
{
	const char *comma = strrchr(throttler, ',');
	double used_ns = 0;

	if (!comma || !starts_with(throttler, CGROUP_PREFIX) || !starts_with(comma, QUOTA_PREFIX))
		return NULL;
	ARRAY_FOR_EACH(thread, context->profile->threads)
		used_ns += is_of_job(context, *thread) ? (double)(*thread)->exact.cpu_ns : 0;

	double quota = strtod(comma + strlen(QUOTA_PREFIX), NULL);
	if (!(quota > 0 && quota <= 8 * MAX_SET_SIZE) ||
	    used_ns > QUOTA_OVERRUN * quota * (double)context->source->duration_ns)
		return NULL;

	const char *start = throttler + strlen(CGROUP_PREFIX);
	AUTO_FREE char *path = strndup(start, (size_t)(comma - start));
	context->source->cpus.quota = quota;
	context->source->cpus.quota_cgroup = path ? store_string(context->profile, path) : NULL;
	return context->source->cpus.quota_cgroup ? NULL : error_no_memory();
}

static struct error *finish(const struct fact_context *context)
{
	struct cpu_reading *reading = context->state;
	struct span usual = { reading->usual.data, reading->usual.size };

	ARRAY_FOR_EACH(thread, context->profile->threads)
		if ((*thread)->source == context->source && !(*thread)->cpus_allowed)
			TRY(add_work(context, *thread, usual));
	context->source->cpus.allowed =
		count_allowed(reading) ?: count_cpus(usual.data, usual.size);
	share_stolen_time(context, reading->last_stolen_ns -
					   MIN(reading->last_stolen_ns, reading->first_stolen_ns));
	return reading->throttler && !reading->has_several_throttlers
		       ? take_quota(context, reading->throttler)
		       : NULL;
}

static void release(void *state)
{
	struct cpu_reading *reading = state;

	table_release(&reading->work);
	buffer_release(&reading->usual);
}

const struct fact_reader cpu_reader = { sizeof(struct cpu_reading), read_record, read_sample,
					finish, release };
