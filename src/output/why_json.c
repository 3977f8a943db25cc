#include "analysis/causes.h"
#include "output/json.h"
#include "output/why.h"

static void write_held_up(struct json *json, const struct profile_wait *wait)
{
	json_object(json, "held_up");
	json_string(json, "comm", wait->comm);
	json_string(json, "reason", reason_name(wait->reason));
	json_site(json, wait->stack);
	json_object_end(json);
}

static void write_step(struct json *json, const struct cause *cause)
{
	const struct path_step *step = cause->step;
	const struct profile_stack *stack =
		step->reason == REASON_CPU && cause->mostly ? cause->mostly->stack : step->stack;

	json_object(json, NULL);
	json_string(json, "comm", step->comm);
	json_number(json, "pid", step->thread->pid);
	json_string(json, "reason", reason_name(step->reason));
	json_number(json, "ns", cause->ns);
	json_number(json, "longest_ns", step->longest_ns);
	json_number(json, "longest_at_ns", step->longest_at_ns);
	json_site(json, stack);
	json_stack(json, "stack", stack);
	if (step->waker_comm)
		json_string(json, "woken_by", step->waker_comm);
	if (step->held_up)
		write_held_up(json, step->held_up);
	json_object_end(json);
}

struct error *why_write_json(const struct critical_path *path, FILE *out)
{
	AUTO_BUFFER struct buffer sentence = { 0 };
	AUTO_JSON struct json json = { 0 };
	AUTO_CAUSES struct causes causes;
	uint64_t unexplained_ns = 0;

	TRY(causes_make(path, CAUSES_BY_PROCESS, &causes));
	TRY(why_sentence(path, &sentence));
	ARRAY_FOR_EACH(cause, causes.list)
		unexplained_ns += (*cause)->step->reason == REASON_UNEXPLAINED ? (*cause)->ns : 0;

	TRY(json_start(&json, out, true));
	json_object(&json, NULL);
	json_number(&json, "version", 1);
	json_string(&json, "comm", profile_thread_name(path->root, path->begin_ns, NULL));
	json_number(&json, "pid", path->root->pid);
	json_bool(&json, "finished", path->finished);
	json_number(&json, "wall_ns", path->wall_ns);
	json_number(&json, "unexplained_ns", unexplained_ns);
	json_string(&json, "sentence", buffer_string(&sentence));
	json_loss(&json, &path->profile->lost);
	json_array(&json, "path");
	ARRAY_FOR_EACH(cause, causes.list)
		write_step(&json, *cause);
	json_array_end(&json);
	json_object_end(&json);
	return json_finish(&json);
}
