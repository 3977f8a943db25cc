/* All the languages' plug-ins, called as one. */
#pragma once

#include "runtime/interface/runtime.h"

struct runtimes;

struct error *runtimes_new(const struct runtime_context *context, struct runtimes **out);
void runtimes_free(struct runtimes *runtimes);
struct error *runtimes_update(struct runtimes *runtimes, const struct record *rec);
struct error *runtimes_prepare(struct runtimes *runtimes, struct runtime_sample *sample);
/* Where two languages share a stack, the first that gives frames has it. */
struct error *runtimes_add_frames(struct runtimes *runtimes, struct runtime_sample *sample);

enum code_owner script_owner_of(enum script_language language, const char *function,
				const char *file);
bool is_interpreter_file(const char *path);

DEFINE_CLEANUP(struct runtimes *, runtimes_free)
