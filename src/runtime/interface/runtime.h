/* A language's plug-in. Each has a folder beside this one, and a line in runtime/runtimes.c. */
#pragma once

#include "perfdata/script.h"
#include "unwind/unwinder.h"

#define SCRIPT_MAX_FRAMES 1024
/* Bytes for a runtime's `update`, and for no later tool. It has no header; misc is a wire kind. */
#define RECORD_CAPTURED 0x30000

/* Whose code a frame is in, from the least to the most worth showing. */
enum code_owner {
	CODE_OF_RUNTIME, /* the language's standard library */
	CODE_OF_LIBRARY, /* an installed package */
	CODE_OF_USER,
};

struct script_frame {
	enum script_language language;
	const char *function, *file; /* the file may be "" */
	uint32_t line;		     /* 0 where it is not known */
	/* The native frame that runs it, among the user addresses, from the leaf. Never falls. */
	uint32_t native_index;
	bool stands_in; /* for that native frame, which is generated code; else it is just inside */
	enum code_owner owner; /* set by the reader */
};

/* Leaf first. The strings must last until the runtime is next called. */
struct script_stack {
	size_t depth;
	struct script_frame frames[SCRIPT_MAX_FRAMES];
};

/* False where there is no room. */
static inline bool script_stack_add(struct script_stack *stack, struct script_frame frame)
{
	if (stack->depth == SCRIPT_MAX_FRAMES)
		return false;
	stack->frames[stack->depth++] = frame;
	return true;
}

/* All is borrowed, and outlives the runtime. */
struct runtime_context {
	struct machine *machine;
	struct locator *locator;
	const struct log *log;
};

/* A live sample that has a user stack. */
struct runtime_sample {
	const struct event *event;
	struct sample_id who;
	const struct wait_payload *wait; /* NULL for a waker, and for running time */
	struct span sections;		 /* with those that were captured for a runtime */
	struct unwind_input input;
	struct unwound_stack *native;
	struct script_stack *script; /* starts empty */
	/* Where the wait was for the runtime's global lock: its holder, as far as it is known. */
	uint32_t holder_tid;
	struct script_stack *holder_script;
	struct tool *next;     /* takes records, which then come before the sample */
	struct buffer *stored; /* takes sections, which the sample keeps */
};

/* Any function may be NULL. */
struct runtime {
	enum script_language language;

	/* While recording. `self` is what create gave. */
	struct error *(*create)(const struct runtime_context *context, void **self);
	void (*destroy)(void *self);
	/* Sees every record that is no sample, after the machine and the tools behind. */
	struct error *(*update)(void *self, const struct record *rec);
	/* Before the native frames are known. May set input.jit. */
	struct error *(*prepare)(void *self, struct runtime_sample *sample);
	/* Adds script frames, and may change the native ones. Most samples are not its own. */
	struct error *(*add_frames)(void *self, struct runtime_sample *sample);

	/* While reading. */
	enum code_owner (*owner_of)(const char *function, const char *file);
	/* Whether a mapped file is the interpreter itself, whose frames text views fold away. */
	bool (*is_interpreter)(const char *path);
};
