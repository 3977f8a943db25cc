/* Every change, for scripts. Fields are only ever added. */
#include "analysis/comparison.h"
#include "output/change_phrase.h"
#include "output/diff.h"
#include "output/json.h"

static void put_run(struct json *json, const char *key, const struct profile *profile)
{
	json_object(json, key);
	json_string(json, "path", profile->sources.items[0]->path);
	json_number(json, "duration_ns", profile->duration_ns);
	json_number(json, "off_cpu_ns", profile->off_cpu_ns);
	json_number(json, "runqueue_ns", profile->runqueue_ns);
	json_number(json, "idle_ns", profile->idle_ns);
	json_number(json, "running_ns", profile->running_ns);
	json_bool(json, "cut_short", profile->cut_short);
	json_loss(json, &profile->lost);
	json_object_end(json);
}

static void put_change(struct json *json, const struct wait_change *change)
{
	json_object(json, NULL);
	json_string(json, "comm", change->comm);
	json_string(json, "reason", reason_name(change->reason));
	json_bool(json, "idle", change_is_idle(change));
	json_bool(json, "bystander", change->bystander);
	json_number(json, "before_ns", change->before.ns);
	json_number(json, "after_ns", change->after.ns);
	json_signed(json, "delta_ns", change_ns(change));
	json_number(json, "before_count", change->before.count);
	json_number(json, "after_count", change->after.count);
	json_string(json, "site", change->site);
	json_array(json, "stack");
	CHANGE_FOR_EACH_FRAME(name, change)
		json_string(json, NULL, name);
	json_array_end(json);
	json_object_end(json);
}

static void put_step(struct json *json, const struct step_change *change, const char *text)
{
	struct profile_stack stack;
	const struct activity unmixed = step_unmixed(step_change_example(change), change->mixed,
						     &stack),
			      *what = &unmixed;
	const struct profile_frame *site = activity_site(what);

	json_object(json, NULL);
	json_string(json, "text", text);
	json_string(json, "comm", what->comm);
	json_string(json, "reason", reason_name(what->reason));
	if (what->command)
		json_string(json, "command",
			    change->command_count ? what->command->group : what->command->label);
	json_known(json, "test", what->test);
	json_known(json, "object", what->object ? what->object->name : NULL);
	json_known(json, "site", site ? site->name : NULL);
	json_known(json, "source", site ? what->stack->source : NULL);
	json_number(json, "before_ns", change->before_ns);
	json_number(json, "after_ns", change->after_ns);
	json_signed(json, "delta_ns", step_change_ns(change));
	json_object_end(json);
}

struct error *json_path_change(struct json *json, const struct path_change *change)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (!change->known)
		return NULL;
	phrase_path_change(&text, change);
	json_string(json, "sentence", buffer_string(&text));
	json_number(json, "before_wall_ns", change->before_ns);
	json_number(json, "after_wall_ns", change->after_ns);
	json_array(json, "path");
	ARRAY_FOR_EACH(step, change->steps) {
		text.size = 0;
		phrase_step_change(&text, *step);
		put_step(json, *step, buffer_string(&text));
	}
	json_array_end(json);
	return buffer_check(&text);
}

struct error *diff_write_json(const struct comparison *comparison,
			      UNUSED const struct format_options *options, FILE *out)
{
	AUTO_JSON struct json json = { 0 };

	TRY(json_start(&json, out, true));
	json_object(&json, NULL);
	json_number(&json, "version", 1);
	put_run(&json, "before", comparison->before);
	put_run(&json, "after", comparison->after);
	TRY(json_path_change(&json, &comparison->path));
	json_array(&json, "changes");
	ARRAY_FOR_EACH(change, comparison->changes)
		put_change(&json, *change);
	json_array_end(&json);
	json_object_end(&json);
	return json_finish(&json);
}
