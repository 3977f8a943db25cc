/* The inside of a tracer, for the bpf_*.c files alone: only they wait for the skeleton. */
#pragma once

#include "record/bpf/bpf_tracer.h"

#include <offcpu.skel.h>

enum hook {
	HOOK_RESUME,
	HOOK_EXEC,
	HOOK_EXEC_AGAIN,
	HOOK_NEW_TASK,
	HOOK_SIGNAL,
	HOOK_WAKING,
	HOOK_SWITCH,
	HOOK_COUNT
};

struct tracer {
	struct offcpu_bpf *skeleton;
	struct rungs rungs;
	struct bpf_program *hooks[HOOK_COUNT];
	struct bpf_link *links[HOOK_COUNT];
	struct bpf_program *tick, *seed, *list; /* NULL where not loaded */
	const struct log *log;
	int64_t clock_offset_ns;
};

/* While one of these is in scope, libbpf's messages on this thread go to the log, as details. */
struct libbpf_logging {
	const struct log *outer;
};

struct libbpf_logging libbpf_logging_begin(const struct log *log);
void libbpf_logging_end(struct libbpf_logging *logging);

#define ROUTE_LIBBPF_LOG(log)                        \
	__attribute__((cleanup(libbpf_logging_end))) \
	UNUSED struct libbpf_logging libbpf_logging_ = libbpf_logging_begin(log)

DEFINE_CLEANUP(struct bpf_link *, bpf_link__destroy)
