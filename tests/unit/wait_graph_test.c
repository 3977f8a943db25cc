/* What must hold of the path and the estimates for any job, tried on jobs made up from seeds. */
#include <setjmp.h>
#include <stdarg.h>

#include "made_up_job.h"
#include "story.h"

#include <cmocka.h>

#include "analysis/idle.h"
#include "base/units.h"
#include "output/why.h"

#define SEEDS 200

#define EXPECT(condition, seed) \
	((condition) ? (void)0 : ({ fail_msg("with seed %u: not %s", seed, #condition); }))

static const char *const places[MADE_UP_PLACES] = { "place0", "place1", "place2", "place3" };

/* site NULL is running time. */
static uint64_t time_at(const struct critical_path *path, const char *site)
{
	uint64_t ns = 0;

	TABLE_FOR_EACH(struct path_step, step, &path->steps) {
		const struct profile_frame *frame = activity_site(&step->what);

		if (site ? frame && !strcmp(frame->name, site) : step->what.reason == REASON_CPU)
			ns += step->ns;
	}
	return ns;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return MAX(a, b) - MIN(a, b);
}

static struct estimate estimate_of(const struct critical_path *path, struct speedup speedup,
				   unsigned cpus)
{
	struct what_if change = { .speedups = { &speedup, !!speedup.pattern, 1 }, .cpus = cpus };
	AUTO_ESTIMATOR struct estimator estimator;
	struct estimate estimate;

	story_must(estimator_start(path, true, &estimator));
	story_must(estimate_change(&estimator, &change, &estimate));
	return estimate;
}

static void the_path_adds_up_to_the_wall_time(UNUSED void **state)
{
	for (unsigned seed = 0; seed < SEEDS; seed++) {
		AUTO_JOB struct made_up_job job;
		AUTO_CRITICAL_PATH struct critical_path path;
		uint64_t steps_ns = 0, at_ns = 0;

		made_up_job_run(&job,
				(struct job_recipe){ .seed = seed,
						     .bystanders = seed & 1,
						     .threshold_ns = seed & 2 ? NS_PER_MS : 0 });
		story_must(critical_path_find(&job.profile, 0, &path));
		TABLE_FOR_EACH(struct path_step, step, &path.steps)
			steps_ns += step->ns;
		ARRAY_FOR_EACH(segment, path.segments) {
			EXPECT(segment->begin_ns == at_ns && segment->ns, seed);
			at_ns += segment->ns;
		}
		EXPECT(steps_ns == job.wall_ns && at_ns == job.wall_ns, seed);
		EXPECT(!path_time_in(&path, REASON_UNEXPLAINED), seed);
		EXPECT(seed & 2 || !(time_at(&path, "reap") + time_at(&path, "join") +
				     time_at(&path, "ask") + time_at(&path, "serve")),
		       seed);
	}
}

static void two_stretches_add_up_to_the_whole(UNUSED void **state)
{
	for (unsigned seed = 0; seed < SEEDS; seed++) {
		AUTO_JOB struct made_up_job job;
		AUTO_CRITICAL_PATH struct critical_path whole, early, late;

		made_up_job_run(&job, (struct job_recipe){ .seed = seed });

		uint64_t cut_ns = job.wall_ns / 10 * (1 + seed % 9);
		story_must(critical_path_find(&job.profile, 0, &whole));
		story_must(critical_path_find_within(&job.profile, 0,
						     (struct time_window){ 0, cut_ns }, &early));
		story_must(critical_path_find_within(
			&job.profile, 0, (struct time_window){ cut_ns, UINT64_MAX }, &late));
		EXPECT(early.wall_ns == cut_ns, seed);
		for (size_t i = 0; i < MADE_UP_PLACES; i++)
			EXPECT(time_at(&early, places[i]) + time_at(&late, places[i]) ==
				       time_at(&whole, places[i]),
			       seed);
	}
}

static void work_that_nothing_waits_for_changes_nothing(UNUSED void **state)
{
	for (unsigned seed = 0; seed < SEEDS; seed++) {
		AUTO_JOB struct made_up_job plain, crowded;
		AUTO_CRITICAL_PATH struct critical_path before, after;
		struct speedup speedup = { "place", 50 };

		made_up_job_run(&plain, (struct job_recipe){ .seed = seed });
		made_up_job_run(&crowded, (struct job_recipe){ .seed = seed, .bystanders = true });
		story_must(critical_path_find(&plain.profile, 0, &before));
		story_must(critical_path_find(&crowded.profile, 0, &after));
		EXPECT(before.segments.count == after.segments.count, seed);
		for (size_t i = 0; i < before.segments.count; i++) {
			const struct path_segment *a = &before.segments.items[i],
						  *b = &after.segments.items[i];

			EXPECT(a->ns == b->ns &&
				       a->step->what.thread->tid == b->step->what.thread->tid,
			       seed);
		}
		EXPECT(distance(estimate_of(&before, speedup, 0).wall_ns,
				estimate_of(&after, speedup, 0).wall_ns) < NS_PER_US,
		       seed);
	}
}

static void what_nothing_waits_for_is_idle_and_no_step_is(UNUSED void **state)
{
	for (unsigned seed = 0; seed < SEEDS; seed++) {
		AUTO_JOB struct made_up_job job;
		AUTO_CRITICAL_PATH struct critical_path path;

		made_up_job_run(&job, (struct job_recipe){ .seed = seed, .bystanders = true });

		AUTO_FREE bool *idle = calloc(job.profile.spans.count, sizeof(*idle));
		story_must(critical_path_find(&job.profile, 0, &path));
		for (size_t i = 0; i < job.profile.spans.count; i++)
			idle[i] = job.profile.spans.items[i].thread->ending != ENDING_TAKEN_ALONG;
		story_must(idle_judge(&job.profile, idle));
		for (size_t i = 0; i < job.profile.spans.count; i++) {
			const struct profile_span *span = &job.profile.spans.items[i];

			EXPECT(idle[i] || span->thread->ending != ENDING_TAKEN_ALONG, seed);
			EXPECT(!idle[i] || path_role_of(&path, span) != PATH_STEP, seed);
		}
	}
}

static void no_estimate_is_under_the_path_or_the_work(UNUSED void **state)
{
	for (unsigned seed = 0; seed < SEEDS; seed++) {
		AUTO_JOB struct made_up_job job;
		AUTO_CRITICAL_PATH struct critical_path path;
		const char *place = places[seed % MADE_UP_PLACES];

		made_up_job_run(&job, (struct job_recipe){ .seed = seed });
		story_must(critical_path_find(&job.profile, 0, &path));
		for (unsigned cpus = 1; cpus <= 4; cpus++) {
			struct estimate estimate = estimate_of(
				&path,
				(struct speedup){ time_at(&path, place) ? place : NULL, 100 },
				cpus);

			EXPECT(!*estimate.refusal, seed);
			EXPECT(estimate.low_ns <= estimate.wall_ns &&
				       estimate.wall_ns <= estimate.high_ns,
			       seed);
			EXPECT(estimate.wall_ns + NS_PER_US >= job.wall_ns - time_at(&path, place),
			       seed);
			EXPECT(estimate.low_ns + NS_PER_US >= job.work_ns / cpus, seed);
		}
	}
}

static void estimates_come_true(UNUSED void **state)
{
	for (unsigned seed = 0; seed < SEEDS; seed++) {
		struct job_recipe recipe = { .seed = seed, .faster_place = seed % MADE_UP_PLACES };
		AUTO_JOB struct made_up_job before, after;
		AUTO_CRITICAL_PATH struct critical_path path;

		made_up_job_run(&before, recipe);
		recipe.faster_percent = seed & 4 ? 100 : 50;
		made_up_job_run(&after, recipe);
		story_must(critical_path_find(&before.profile, 0, &path));

		struct estimate estimate = estimate_of(
			&path,
			(struct speedup){ places[recipe.faster_place], recipe.faster_percent }, 0);
		EXPECT(!*estimate.refusal || before.wall_ns == after.wall_ns, seed);
		if (*estimate.refusal)
			estimate.wall_ns = before.wall_ns;
		EXPECT(distance(estimate.wall_ns, after.wall_ns) < NS_PER_US, seed);
	}
}

static void sampled_waits_are_divided_as_the_full_record_would(UNUSED void **state)
{
	for (unsigned seed = 0; seed < SEEDS / 5; seed++) {
		struct job_recipe recipe = { .seed = seed, .requests = 400 };
		AUTO_JOB struct made_up_job full, sampled;
		AUTO_CRITICAL_PATH struct critical_path truth, guess;

		made_up_job_run(&full, recipe);
		recipe.threshold_ns = NS_PER_MS;
		made_up_job_run(&sampled, recipe);
		story_must(critical_path_find(&full.profile, 0, &truth));
		story_must(critical_path_find(&sampled.profile, 0, &guess));

		uint64_t misplaced_ns = distance(time_at(&truth, NULL), time_at(&guess, NULL));
		for (size_t i = 0; i < MADE_UP_PLACES; i++)
			misplaced_ns +=
				distance(time_at(&truth, places[i]), time_at(&guess, places[i]));
		EXPECT(misplaced_ns / 2 < full.wall_ns / 20, seed);
	}
}

#define ANY(array, seed) ((array).items[(size_t)rand_r(seed) % (array).count])

/* Keeps only what the profile's builder promises: spans in the order of their ends. */
static void scramble(struct made_up_job *job, unsigned *seed, struct span_detail *details,
		     size_t count)
{
	struct profile *profile = &job->profile;

	for (size_t i = 0; i < count; i++) {
		struct profile_span *span = &ANY(profile->spans, seed);
		struct profile_thread *thread = ANY(profile->threads, seed);
		struct profile_process *process = thread->process;
		uint64_t at_ns = (uint64_t)rand_r(seed) % (job->wall_ns + 1);

		details[i] =
			(struct span_detail){ .flags = (unsigned)(rand_r(seed) & (int)at_ns),
					      .waker_kind = (enum waker_kind)(rand_r(seed) % 5),
					      .awaited = i % 3 ? NULL : thread };
		span->detail = &details[i];
		span->wait = rand_r(seed) % 3 ? ANY(profile->spans, seed).wait : job->lock_wait;
		span->waker = i % 5 ? ANY(profile->threads, seed) : NULL;
		span->begin_ns = MIN(span->begin_ns, i % 4 ? span->begin_ns : at_ns);
		span->woken_ns = span->begin_ns + at_ns % (span->end_ns - span->begin_ns + 1);
		if (i % 16)
			continue;
		thread->ending = (enum thread_ending)(rand_r(seed) % 4);
		thread->exited = process->exited = rand_r(seed) % 4;
		process->exit.signal = rand_r(seed) % 2 * 9;
		process->exit.killer = ANY(profile->threads, seed);
		process->exit.killed_ns = rand_r(seed) % 2 ? at_ns : 0;
	}
}

static void any_damage_leaves_a_path_that_adds_up(UNUSED void **state)
{
	AUTO(fclose) FILE *out = fopen("/dev/null", "w");

	for (unsigned round = 0; round < 2 * SEEDS; round++) {
		struct span_detail details[256];
		AUTO_JOB struct made_up_job job;
		AUTO_CRITICAL_PATH struct critical_path path;
		AUTO_EXPLANATION struct explanation why;
		struct question question = { .in_order = round & 1,
					     .by_process = round & 2,
					     .change.cpus = 2 };
		unsigned seed = round;
		uint64_t steps_ns = 0;

		made_up_job_run(&job, (struct job_recipe){ .seed = seed, .bystanders = true });
		scramble(&job, &seed, details, 1 + round % COUNT_OF(details));
		story_must(critical_path_find(&job.profile, 0, &path));
		TABLE_FOR_EACH(struct path_step, step, &path.steps)
			steps_ns += step->ns;
		EXPECT(steps_ns == path.wall_ns, round);

		AUTO_FREE bool *idle = calloc(job.profile.spans.count, sizeof(*idle));
		story_must(idle_judge(&job.profile, idle));
		story_must(explanation_make(&path, &question, &why));
		story_must(question.by_process
				   ? why_write_json(&why, out)
				   : why_write_text(&why, &(struct format_options){ .columns = 40 },
						    out));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_path_adds_up_to_the_wall_time),
		cmocka_unit_test(two_stretches_add_up_to_the_whole),
		cmocka_unit_test(work_that_nothing_waits_for_changes_nothing),
		cmocka_unit_test(what_nothing_waits_for_is_idle_and_no_step_is),
		cmocka_unit_test(no_estimate_is_under_the_path_or_the_work),
		cmocka_unit_test(estimates_come_true),
		cmocka_unit_test(any_damage_leaves_a_path_that_adds_up),
		cmocka_unit_test(sampled_waits_are_divided_as_the_full_record_would),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
