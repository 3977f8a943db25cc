/* Every change, for scripts. Fields are only ever added. */
#include "analysis/comparison.h"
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

static void put_change(struct json *json, const struct change *change)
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

struct error *diff_write_json(const struct profile *before, const struct profile *after,
			      UNUSED const struct format_options *options, FILE *out)
{
	AUTO_COMPARISON struct comparison comparison = { 0 };
	AUTO_JSON struct json json = { 0 };

	TRY(comparison_build(&comparison, before, after));
	TRY(json_start(&json, out, true));
	json_object(&json, NULL);
	json_number(&json, "version", 1);
	put_run(&json, "before", before);
	put_run(&json, "after", after);
	json_array(&json, "changes");
	ARRAY_FOR_EACH(change, comparison.changes)
		put_change(&json, *change);
	json_array_end(&json);
	json_object_end(&json);
	return json_finish(&json);
}
