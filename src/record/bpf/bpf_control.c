/* Talks to the loaded program. */
#include <bpf/bpf.h>
#include <sys/ioctl.h>

#include "base/table.h"
#include "record/bpf/bpf_state.h"

/* Each pass finds the threads that those of the last one had made meanwhile. */
#define MAX_SEED_PASSES 16
#define LISTINGS_PER_READ 2

struct rungs tracer_rungs(const struct tracer *tracer)
{
	return tracer->rungs;
}

uint64_t tracer_now_ns(const struct tracer *tracer)
{
	return monotonic_ns() - tracer->clock_offset_ns;
}

static struct error *update(struct bpf_map *map, uint32_t key, const void *value)
{
	if (bpf_map_update_elem(bpf_map__fd(map), &key, value, BPF_ANY) < 0)
		return error_os(errno, "cannot fill the BPF map %s", bpf_map__name(map));
	return NULL;
}

struct error *tracer_want(struct tracer *tracer, uint32_t id, bool wanted)
{
	return update(tracer->skeleton->maps.targets, id, &(uint8_t){ wanted });
}

struct error *tracer_set_cpu(struct tracer *tracer, const struct open_event *ring, bool selected)
{
	struct wire_cpu cpu = { .sample_id = ring->id, .selected = selected };

	TRY(update(tracer->skeleton->maps.cpus, ring->cpu, &cpu));
	return ring->fd < 0 ? NULL : update(tracer->skeleton->maps.rings, ring->cpu, &ring->fd);
}

struct error *tracer_attach_tick(struct tracer *tracer, const struct open_event *clock)
{
	if (ioctl(clock->fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(tracer->tick)) < 0)
		return error_os(errno, "cannot attach to the clock of CPU %d", clock->cpu);
	return NULL;
}

static struct error *iterate(struct bpf_program *program, tracer_visitor *visit, void *context)
{
	AUTO(bpf_link__destroy) struct bpf_link *link = bpf_program__attach_iter(program, NULL);
	AUTO_CLOSE int fd = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
	struct wire_listed room[LISTINGS_PER_READ];
	char *bytes = (char *)room;
	size_t filled = 0;

	if (fd < 0)
		return error_os(errno, "cannot list the kernel's tasks");
	for (;;) {
		ssize_t size = read(fd, bytes + filled, sizeof(room) - filled);

		if (size == 0)
			return NULL;
		if (size < 0 && errno != EINTR && errno != EAGAIN)
			return error_os(errno, "cannot list the kernel's tasks");
		filled += MAX(size, 0);

		size_t used = 0;
		while (visit && filled - used >= sizeof(struct wire_listing)) {
			const struct wire_listing *thread = (const void *)(bytes + used);
			size_t end = used + sizeof(*thread) + thread->record.sections_size;

			if (end > filled)
				break;
			TRY(visit(context, thread));
			used = end;
		}
		filled -= used;
		memmove(bytes, bytes + used, filled);
	}
}

struct error *tracer_start(struct tracer *tracer, uint64_t now_ns)
{
	ROUTE_LIBBPF_LOG(tracer->log);
	volatile __u64 *seeded = &tracer->skeleton->bss->threads_seeded;

	__atomic_store_n(&tracer->skeleton->bss->started_ns, now_ns, __ATOMIC_SEQ_CST);
	for (int pass = 0; tracer->seed && pass < MAX_SEED_PASSES; pass++) {
		uint64_t before = *seeded;

		TRY(iterate(tracer->seed, NULL, NULL));
		if (*seeded == before)
			break;
	}
	return NULL;
}

uint64_t tracer_stop(struct tracer *tracer)
{
	uint64_t now_ns = tracer_now_ns(tracer);

	__atomic_store_n(&tracer->skeleton->bss->stopped_ns, now_ns, __ATOMIC_SEQ_CST);
	return now_ns;
}

/* How often the kernel has skipped a hook, because that was already running on the CPU. */
static uint64_t skipped_runs(const struct tracer *tracer, enum hook hook)
{
	struct bpf_prog_info info = { 0 };

	bpf_obj_get_info_by_fd(bpf_program__fd(tracer->hooks[hook]), &info,
			       &(__u32){ sizeof(info) });
	return info.recursion_misses;
}

/* The program finds for itself which of its threads' switches and resumes were skipped. */
struct wire_loss tracer_loss(const struct tracer *tracer)
{
	const volatile struct wire_loss *loss = &tracer->skeleton->bss->loss;
	uint64_t execs = loss->execs;

	/* An exec is lost only if every hook was skipped for it. */
	if (execs)
		execs = MIN(execs, skipped_runs(tracer, HOOK_EXEC));
	if (execs && tracer->hooks[HOOK_EXEC_AGAIN])
		execs = MIN(execs, skipped_runs(tracer, HOOK_EXEC_AGAIN));
	return (struct wire_loss){
		.samples = loss->samples + skipped_runs(tracer, HOOK_WAKING),
		.ns = loss->ns,
		.threads = loss->threads + skipped_runs(tracer, HOOK_NEW_TASK),
		.facts = loss->facts + execs + skipped_runs(tracer, HOOK_SIGNAL),
	};
}

struct wire_sampling tracer_take_sampling(struct tracer *tracer)
{
	struct wire_sampling *most = &tracer->skeleton->bss->sampling;

	if (!tracer->skeleton->bss->started_ns)
		return (struct wire_sampling){ 0 };

	/* The program tells only of what is over the lowest threshold. */
	uint64_t lowest_ns = tracer->skeleton->rodata->settings.threshold_ns;
	struct wire_sampling taken = {
		__atomic_exchange_n(&most->threshold_ns, 0, __ATOMIC_RELAXED),
		__atomic_exchange_n(&most->longest_unwritten_ns, 0, __ATOMIC_RELAXED)
	};
	return (struct wire_sampling){ MAX(taken.threshold_ns, lowest_ns),
				       MAX(taken.longest_unwritten_ns, lowest_ns) };
}

static struct error *list_one(struct tracer *tracer, uint64_t task, tracer_visitor *visit,
			      void *context)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &task, .ctx_size_in = sizeof(task));

	if (bpf_prog_test_run_opts(bpf_program__fd(tracer->list), &run) < 0)
		return error_os(errno, "cannot list the kernel's tasks");
	return run.retval ? visit(context, &tracer->skeleton->bss->listed.thread) : NULL;
}

/* Without BTF there is no iterator, but the seats and the hash have the tasks' addresses. */
static struct error *list_by_address(struct tracer *tracer, tracer_visitor *visit, void *context)
{
	const volatile struct wire_seat *seats = tracer->skeleton->bss->seats;
	struct bpf_map *threads = tracer->skeleton->maps.thread_hash;
	size_t capacity = bpf_map__max_entries(threads);
	AUTO_TABLE struct table seen = { 0 };
	uint64_t task = 0;

	for (size_t i = 0; i < WIRE_SEATS; i++) {
		uint64_t owner = seats[i].owner;

		if (owner)
			TRY(list_one(tracer, owner, visit, context));
	}
	/* Where a key has gone meanwhile, the walk starts again from the first. */
	for (size_t steps = 0;
	     steps < 4 * capacity && !bpf_map_get_next_key(bpf_map__fd(threads), &task, &task);
	     steps++) {
		bool is_new;

		if (!table_intern(&seen, &task, sizeof(task), 1, &is_new))
			return error_no_memory();
		if (is_new)
			TRY(list_one(tracer, task, visit, context));
	}
	return NULL;
}

struct error *tracer_list(struct tracer *tracer, struct wire_scope scope, tracer_visitor *visit,
			  void *context)
{
	ROUTE_LIBBPF_LOG(tracer->log);

	tracer->skeleton->bss->listing_scope = scope;
	if (tracer->list == tracer->skeleton->progs.list_one)
		return list_by_address(tracer, visit, context);
	return iterate(tracer->list, visit, context);
}
