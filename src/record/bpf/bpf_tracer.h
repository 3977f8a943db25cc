/* The BPF program, loaded and attached. It follows no task until it is started. */
#pragma once

#include <offcpu_wire.h>

#include "base/log.h"
#include "record/bpf/rungs.h"
#include "record/events/evlist.h"
#include "record/host/features.h"
#include "record/host/target.h"

struct tracer_options {
	struct wire_settings settings; /* the fields that depend on the rung are filled in */
	size_t target_count;	       /* how many ids tracer_want will be given */
	bool finds_running_tasks;
	struct rungs rungs;
	const char *btf_path; /* NULL: the kernel's own */
	const struct log *log;
};

struct tracer;

/* Whether any rung could work. Call it first: it knows the plainest reasons why not. */
struct error *tracer_check(const char *btf_path, struct kernel_features *features,
			   const struct log *log);
/* Takes the best rungs that work. The error is one sentence; the log gets the verifier's say. */
struct error *tracer_open(const struct tracer_options *options, struct kernel_features *features,
			  struct tracer **out);
void tracer_free(struct tracer *tracer);
struct rungs tracer_rungs(const struct tracer *tracer);
/* The clock of every record. */
uint64_t tracer_now_ns(const struct tracer *tracer);

/* Whether a process, or with WIRE_TARGET_THREAD a thread, that already runs is to be followed. */
struct error *tracer_want(struct tracer *tracer, uint32_t id, bool wanted);
/* Gives it a CPU's ring to write to, and tells it whether that CPU is one of the target's. */
struct error *tracer_set_cpu(struct tracer *tracer, const struct open_event *ring, bool selected);
/* Has it write a sample at each overflow of the event. */
struct error *tracer_attach_tick(struct tracer *tracer, const struct open_event *clock);

/* Follows the tasks that are wanted. Those that are waiting count from now_ns. */
struct error *tracer_start(struct tracer *tracer, uint64_t now_ns);
/* From now on no wait begins, and one that ends is clipped to the time that this gives. */
uint64_t tracer_stop(struct tracer *tracer);
void tracer_detach(struct tracer *tracer);
/* Since the start. */
struct wire_loss tracer_loss(const struct tracer *tracer);
/* Since the last call. */
struct wire_sampling tracer_take_sampling(struct tracer *tracer);

typedef struct error *tracer_visitor(void *context, const struct wire_listing *thread);
/* Visits the followed threads of that scope. Each one's sections lie behind it. */
struct error *tracer_list(struct tracer *tracer, struct wire_scope scope, tracer_visitor *visit,
			  void *context);

DEFINE_CLEANUP(struct tracer *, tracer_free)
