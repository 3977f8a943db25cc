/* The live source: it gives a chain the waits of a target, from threads of its own. */
#pragma once

#include "locate/locator.h"
#include "perfdata/command.h"
#include "perfdata/tool.h"
#include "record/bpf/rungs.h"
#include "record/events/evlist.h"
#include "record/host/features.h"
#include "record/host/target.h"

#define LARGEST_DUMP_SIZE (224 * 1024)

struct recorder_options {
	const struct target *target;
	/* A process that is recorded from its exec, unless the target names tasks. */
	uint32_t command_pid;
	/* Other processes of ours, never recorded; or 0. The relay marks the command's phases. */
	uint32_t wrapper_pid, relay_pid;
	uint64_t threshold_ns;
	bool threshold_is_fixed;
	unsigned states;      /* a mask of 1 << enum wait_state */
	size_t max_dump_size; /* 0: frame pointers alone */
	uint64_t tick_ns;     /* 0: no running time */
	size_t ring_pages;    /* 0: by the number of CPUs */
	/* A RECORD_FORGET follows a checkpoint, where the last one is this long ago. */
	uint64_t forget_interval_ns;
	struct rungs rungs;
	const char *btf_path;
	struct open_fallback fallback; /* zero: the default one */
	unsigned open_threads;	       /* 0: by the number of CPUs */
	char *const *argv;	       /* for the file to keep; may be NULL */
	char *const *command; /* the end of argv, which is cut down as any command is; or NULL */
	enum args_mode args;
	bool anonymous;		 /* no labels, directories or objects */
	struct machine *machine; /* that the chain keeps up, to name locks by; may be NULL */
	const struct log *log;
};

struct recorder;

struct recorder_options recorder_defaults(const struct target *target, const struct log *log);

/* Does all that the kernel could refuse. Borrows locator, and what the options point to. */
struct error *recorder_open(const struct recorder_options *options, struct locator *locator,
			    struct recorder **out);
struct rungs recorder_rungs(const struct recorder *recorder);
/* Takes the chain, even on failure. Once this returns, the chain has written its first bytes. */
struct error *recorder_start(struct recorder *recorder, struct tool *chain);
/* Becomes readable when the recorder has failed and stopped. recorder_stop says why. */
int recorder_failure_fd(const struct recorder *recorder);
/* Asks for the waits that are open, and a RECORD_CHECKPOINT. Returns at once. */
void recorder_checkpoint(struct recorder *recorder, bool requested_by_user);
/* Gives the chain the rest, and finishes it. */
struct error *recorder_stop(struct recorder *recorder);
/* Destroys the chain too. Safe without a stop. */
void recorder_free(struct recorder *recorder);

DEFINE_CLEANUP(struct recorder *, recorder_free)
