#include "runtime/runtimes.h"

#include "runtime/go/go.h"
#include "runtime/hotspot/hotspot.h"
#include "runtime/python/python.h"
#include "runtime/second_stack.h"

static const struct runtime *const all[] = {
	&second_stack_runtime,
	&python_runtime,
	&hotspot_runtime,
	&go_runtime,
};

struct runtimes {
	void *states[COUNT_OF(all)];
};

struct error *runtimes_new(const struct runtime_context *context, struct runtimes **out)
{
	AUTO(runtimes_free) struct runtimes *runtimes = calloc(1, sizeof(*runtimes));

	if (!runtimes)
		return error_no_memory();
	for (size_t i = 0; i < COUNT_OF(all); i++)
		if (all[i]->create)
			TRY(all[i]->create(context, &runtimes->states[i]));
	*out = TAKE(runtimes);
	return NULL;
}

void runtimes_free(struct runtimes *runtimes)
{
	for (size_t i = 0; runtimes && i < COUNT_OF(all); i++)
		if (runtimes->states[i])
			all[i]->destroy(runtimes->states[i]);
	free(runtimes);
}

struct error *runtimes_update(struct runtimes *runtimes, const struct record *rec)
{
	for (size_t i = 0; i < COUNT_OF(all); i++)
		if (all[i]->update)
			TRY(all[i]->update(runtimes->states[i], rec));
	return NULL;
}

struct error *runtimes_prepare(struct runtimes *runtimes, struct runtime_sample *sample)
{
	for (size_t i = 0; i < COUNT_OF(all); i++)
		if (all[i]->prepare)
			TRY(all[i]->prepare(runtimes->states[i], sample));
	return NULL;
}

struct error *runtimes_add_frames(struct runtimes *runtimes, struct runtime_sample *sample)
{
	for (size_t i = 0; i < COUNT_OF(all) && !sample->script->depth; i++)
		if (all[i]->add_frames)
			TRY(all[i]->add_frames(runtimes->states[i], sample));
	return NULL;
}

enum code_owner script_owner_of(enum script_language language, const char *function,
				const char *file)
{
	for (size_t i = 0; i < COUNT_OF(all); i++)
		if (all[i]->language == language && all[i]->owner_of)
			return all[i]->owner_of(function, file);
	return CODE_OF_USER;
}

bool is_interpreter_file(const char *path)
{
	for (size_t i = 0; i < COUNT_OF(all); i++)
		if (all[i]->is_interpreter && all[i]->is_interpreter(path))
			return true;
	return false;
}
