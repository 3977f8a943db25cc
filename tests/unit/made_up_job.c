#include "made_up_job.h"

#include "../../bpf/sampling.h"
#include "base/units.h"

#define MAX_DEPTH 3
#define MAX_CHILDREN 3

struct maker {
	struct made_up_job *job;
	struct job_recipe recipe;
	unsigned seed;
	const struct profile_wait *sleeps[MADE_UP_PLACES], *reaping, *joining, *asking, *serving,
		*napping;
	const struct span_detail *by_timer, *by_task, *by_exit, *by_kill;
};

static void *keep(struct made_up_job *job, const void *model, size_t size)
{
	void *copy = malloc(size);

	if (!copy || !ARRAY_PUSH(job->memory, copy))
		abort();
	return memcpy(copy, model, size);
}

#define NEW(job, type, ...) ((type *)keep(job, &(type){ __VA_ARGS__ }, sizeof(type)))
#define PUSH(array, ...) (ARRAY_PUSH(array, __VA_ARGS__) ? (void)0 : abort())

static uint64_t below(struct maker *m, uint64_t limit)
{
	return (uint64_t)rand_r(&m->seed) % limit;
}

static const struct profile_wait *new_wait(struct made_up_job *job, const char *function,
					   enum reason reason, uint8_t marks)
{
	const struct profile_frame *site =
		NEW(job, struct profile_frame, .name = function, .named = true);
	struct profile_stack *stack =
		NEW(job, struct profile_stack, .index = job->profile.stacks.count, .depth = 1,
		    .user_depth = 1, .clues.marks = marks, .site = site,
		    .frames = keep(job, &site, sizeof(site)));

	PUSH(job->profile.stacks, stack);
	return NEW(job, struct profile_wait, .comm = "job", .reason = reason, .stack = stack);
}

static struct profile_thread *start(struct maker *m, struct profile_thread *parent, bool as_process,
				    uint64_t now)
{
	struct made_up_job *job = m->job;
	uint32_t tid = (uint32_t)job->profile.threads.count + 1;
	struct profile_thread *thread =
		NEW(job, struct profile_thread, .source = &job->source, .tid = tid, .comm = "job",
		    .begin_ns = now, .forked = true, .exact.known = true, .exited = true,
		    .parent = parent, .index = tid - 1,
		    .ending = as_process ? ENDING_PROCESS : ENDING_ALONE);

	thread->process = !as_process
				  ? parent->process
				  : NEW(job, struct profile_process, .source = &job->source,
					.pid = tid, .parent = parent ? parent->process : NULL,
					.first_thread = thread, .begin_ns = now, .exited = true,
					.exit.known = true, .index = job->profile.processes.count);
	thread->pid = thread->process->pid;
	PUSH(job->profile.threads, thread);
	if (as_process)
		PUSH(job->profile.processes, thread->process);
	return thread;
}

static uint64_t finish(struct profile_thread *thread, uint64_t now)
{
	thread->end_ns = now;
	thread->process->end_ns = MAX(thread->process->end_ns, now);
	return now;
}

static uint64_t wait_until(struct maker *m, struct profile_span span)
{
	span.end_ns = span.woken_ns = MAX(span.woken_ns, span.begin_ns);
	span.weight_ns = span.end_ns - span.begin_ns;
	if (span.weight_ns)
		PUSH(m->job->profile.spans, span);
	return span.end_ns;
}

static uint64_t run(struct maker *m, uint64_t now, uint64_t most_ns)
{
	uint64_t ns = 1000 + below(m, most_ns);

	m->job->work_ns += ns;
	return now + ns;
}

static uint64_t sleep_at(struct maker *m, struct profile_thread *thread, uint64_t now,
			 unsigned place, uint64_t most_ns)
{
	uint64_t ns = 100 * (10 + below(m, most_ns / 100));

	if (place == m->recipe.faster_place)
		ns -= ns / 100 * m->recipe.faster_percent;
	return wait_until(m, (struct profile_span){ .thread = thread,
						    .wait = m->sleeps[place],
						    .begin_ns = now,
						    .woken_ns = now + ns,
						    .detail = m->by_timer });
}

static uint64_t reap(struct maker *m, struct profile_thread *parent,
		     const struct profile_thread *child, uint64_t now)
{
	return wait_until(m, (struct profile_span){ .thread = parent,
						    .wait = child->pid == parent->pid ? m->joining
										      : m->reaping,
						    .begin_ns = now,
						    .woken_ns = child->end_ns,
						    .detail = m->by_exit,
						    .waker = child });
}

/* Asks a server of its own several times, and then tells it to end. */
static uint64_t talk(struct maker *m, struct profile_thread *client, uint64_t now)
{
	struct profile_thread *server = start(m, client, below(m, 2), now);
	uint64_t idle_since = now;
	unsigned place = (unsigned)below(m, MADE_UP_PLACES);

	for (uint64_t left = m->recipe.requests ?: 1 + below(m, 3);; left--) {
		now = sleep_at(m, client, run(m, now, 100 * NS_PER_US), 0, 100 * NS_PER_US);
		now = run(m, now, 10 * NS_PER_US);
		wait_until(m, (struct profile_span){ .thread = server,
						     .wait = m->serving,
						     .begin_ns = idle_since,
						     .woken_ns = now,
						     .detail = m->by_task,
						     .waker = client });
		if (!left)
			break;
		idle_since =
			sleep_at(m, server, run(m, now, 100 * NS_PER_US), place, 600 * NS_PER_US);
		idle_since = run(m, idle_since, 10 * NS_PER_US);
		now = wait_until(m, (struct profile_span){ .thread = client,
							   .wait = m->asking,
							   .begin_ns = now,
							   .woken_ns = idle_since,
							   .detail = m->by_task,
							   .waker = server });
	}
	finish(server, run(m, now, 10 * NS_PER_US));
	return reap(m, client, server, now);
}

static uint64_t live(struct maker *m, struct profile_thread *thread, uint64_t now, unsigned depth);

static uint64_t branch(struct maker *m, struct profile_thread *parent, uint64_t now, unsigned depth)
{
	struct profile_thread *children[MAX_CHILDREN];
	uint64_t count = 1 + below(m, MAX_CHILDREN);

	for (uint64_t i = 0; i < count; i++) {
		now = run(m, now, 100 * NS_PER_US);
		children[i] = start(m, parent, below(m, 2), now);
		live(m, children[i], now, depth + 1);
	}
	now = run(m, now, 10 * NS_PER_US);
	for (uint64_t i = 0; i < count; i++)
		now = reap(m, parent, children[i], now);
	return now;
}

static uint64_t live(struct maker *m, struct profile_thread *thread, uint64_t now, unsigned depth)
{
	for (uint64_t left = depth ? 1 + below(m, 3) : 5; left; left--) {
		uint64_t choice = below(m, depth < MAX_DEPTH ? 5 : 3);

		now = run(m, now, 5 * NS_PER_MS);
		if (choice < 2)
			now = sleep_at(m, thread, now, (unsigned)below(m, MADE_UP_PLACES),
				       30 * NS_PER_MS);
		else
			now = choice == 2 ? talk(m, thread, now) : branch(m, thread, now, depth);
	}
	return finish(thread, run(m, now, NS_PER_MS));
}

/* A thread that naps until its process ends and is the last to go, or a process that goes on. */
static void add_bystander(struct maker *m, struct profile_thread *host, bool as_process)
{
	struct profile_thread *thread = start(m, host, as_process, host->begin_ns + 1);
	uint64_t end_ns = as_process ? m->job->wall_ns : host->end_ns, now = thread->begin_ns;

	while (now < end_ns) {
		uint64_t woken_ns = MIN(now + 1 + below(m, 3 * NS_PER_MS), end_ns);

		now = 1000 + wait_until(m, (struct profile_span){ .thread = thread,
								  .wait = m->napping,
								  .begin_ns = now,
								  .woken_ns = woken_ns,
								  .detail = woken_ns < end_ns
										    ? m->by_timer
										    : m->by_kill });
	}
	thread->ending = as_process ? ENDING_UNKNOWN : ENDING_TAKEN_ALONG;
	thread->exited = thread->process->exited = !as_process;
	finish(thread, end_ns);
	ARRAY_FOR_EACH(span, m->job->profile.spans)
		if (!as_process && span->waker == host && span->detail == m->by_exit)
			span->waker = thread;
}

static int compare_spans(const void *left, const void *right)
{
	const struct profile_span *a = left, *b = right;

	return COMPARE(a->thread->index, b->thread->index) ?: COMPARE(a->end_ns, b->end_ns);
}

static void sample(struct maker *m)
{
	struct profile *profile = &m->job->profile;
	const struct profile_thread *thread = NULL;
	struct strata strata = { 0 };
	size_t kept = 0;

	ARRAY_FOR_EACH(span, profile->spans) {
		if (span->thread != thread) {
			thread = span->thread;
			strata = (struct strata){ .threshold_ns = m->recipe.threshold_ns };
			strata_draw(&strata, below(m, RAND_MAX));
		}
		if (span->weight_ns < strata.threshold_ns && span->detail != m->by_exit) {
			if (!strata_will_write(&strata, span->weight_ns)) {
				strata_pass(&strata, span->weight_ns);
				continue;
			}
			span->weight_ns = strata_weigh(&strata, span->weight_ns, span->weight_ns,
						       below(m, RAND_MAX))
						  .period_ns;
			span->detail = NEW(m->job, struct span_detail, .flags = WAIT_SAMPLED,
					   .waker_kind = span->detail->waker_kind);
		}
		profile->spans.items[kept++] = *span;
	}
	profile->spans.count = kept;
}

void made_up_job_run(struct made_up_job *job, struct job_recipe recipe)
{
	static const char *const places[MADE_UP_PLACES] = { "place0", "place1", "place2",
							    "place3" };
	struct maker m = { .job = job, .recipe = recipe, .seed = recipe.seed };

	*job = (struct made_up_job){ .source = { .path = "job",
						 .host = "host",
						 .command = "",
						 .command_pid = 1,
						 .states = ALL_WAIT_STATES,
						 .ours = true,
						 .cpus.allowed = 4096 } };
	PUSH(job->profile.sources, &job->source);
	for (size_t i = 0; i < MADE_UP_PLACES; i++)
		m.sleeps[i] = new_wait(job, places[i], REASON_SLEEP, 0);
	m.reaping = new_wait(job, "reap", REASON_CHILD, 0);
	m.joining = new_wait(job, "join", REASON_FUTEX, MARK_JOIN);
	m.asking = new_wait(job, "ask", REASON_SOCKET, 0);
	m.serving = new_wait(job, "serve", REASON_POLL, MARK_EVENT_LOOP);
	m.napping = new_wait(job, "nap", REASON_SLEEP, 0);
	job->lock_wait = new_wait(job, "lock", REASON_FUTEX, MARK_LOCK);
	m.by_timer = NEW(job, struct span_detail, .waker_kind = WAKER_TIMER);
	m.by_task = NEW(job, struct span_detail, .waker_kind = WAKER_TASK);
	m.by_exit =
		NEW(job, struct span_detail, .waker_kind = WAKER_TASK, .flags = WAIT_WAKER_EXITING);
	m.by_kill = NEW(job, struct span_detail, .flags = WAIT_KILLED);

	struct profile_thread *root = start(&m, NULL, true, 0);
	job->source.command_process = root->process;
	job->source.duration_ns = job->wall_ns = live(&m, root, 0, 0);
	for (size_t i = 0, hosts = job->profile.processes.count; recipe.bystanders && i < hosts;
	     i++)
		add_bystander(&m,
			      job->profile.threads.items[job->profile.processes.items[i]->pid - 1],
			      !below(&m, 4));
	ARRAY_SORT(job->profile.spans, compare_spans);
	if (recipe.threshold_ns)
		sample(&m);
}

void made_up_job_release(struct made_up_job *job)
{
	ARRAY_FOR_EACH(block, job->memory)
		free(*block);
	free(job->memory.items);
	free(job->profile.sources.items);
	free(job->profile.processes.items);
	free(job->profile.threads.items);
	free(job->profile.stacks.items);
	free(job->profile.spans.items);
}
