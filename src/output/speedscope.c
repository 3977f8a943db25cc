/* speedscope's own format: one weighted profile, in which each stack starts at a thread's name. */
#include <string.h>

#include "output/format.h"
#include "output/json_writer.h"
#include "output/title.h"

#define SCHEMA "https://www.speedscope.app/file-format-schema.json"

static struct error *put_root(struct json *json, const struct profile *profile, struct table *comms,
			      const char *name)
{
	bool added;
	size_t *place = table_intern(comms, name, strlen(name), sizeof(*place), &added);

	if (!place)
		return error_no_memory();
	if (!added)
		return NULL;
	*place = profile->frames.count + table_count(comms) - 1;
	json_object(json, NULL);
	json_string(json, "name", name);
	json_object_end(json);
	return NULL;
}

static size_t place_of(const struct table *comms, const char *name)
{
	return *(const size_t *)table_find(comms, name, strlen(name));
}

/* Fills comms, from a name or label to its place in the list, after the profile's frames. */
static struct error *put_frames(struct json *json, const struct profile *profile,
				struct table *comms)
{
	json_array(json, "frames");
	ARRAY_FOR_EACH(each, profile->frames) {
		json_object(json, NULL);
		json_string(json, "name", (*each)->name);
		if ((*each)->source_file || (*each)->file)
			json_string(json, "file", (*each)->source_file ?: (*each)->file->path);
		if ((*each)->line)
			json_number(json, "line", (*each)->line);
		json_object_end(json);
	}
	ARRAY_FOR_EACH(each, profile->waits) {
		TRY(put_root(json, profile, comms, (*each)->comm));
		if (wait_flame_label(*each))
			TRY(put_root(json, profile, comms, wait_flame_label(*each)));
	}
	json_array_end(json);
	return NULL;
}

static void put_samples(struct json *json, const struct profile *profile, const struct table *comms)
{
	uint64_t total = 0;

	json_array(json, "samples");
	ARRAY_FOR_EACH(each, profile->waits) {
		const struct profile_wait *wait = *each;

		json_array(json, NULL);
		json_number(json, NULL, place_of(comms, wait->comm));
		if (wait_flame_label(wait))
			json_number(json, NULL, place_of(comms, wait_flame_label(wait)));
		for (size_t i = 0; i < wait->stack->depth; i++)
			json_number(json, NULL, wait->stack->frames[i]->index);
		json_array_end(json);
	}
	json_array_end(json);

	json_array(json, "weights");
	ARRAY_FOR_EACH(each, profile->waits) {
		json_number(json, NULL, (*each)->ns);
		total += (*each)->ns;
	}
	json_array_end(json);
	json_number(json, "startValue", 0);
	json_number(json, "endValue", total);
}

static struct error *write_speedscope(const struct profile *profile,
				      const struct format_options *options, FILE *out)
{
	AUTO_JSON struct json json = { 0 };
	AUTO_TABLE struct table comms = { 0 };
	AUTO_BUFFER struct buffer title = { 0 };

	TRY(title_of(profile, options, &title));
	TRY(json_start(&json, out, false));
	json_object(&json, NULL);
	json_string(&json, "$schema", SCHEMA);
	json_string(&json, "exporter", "offcpu-rec@" OFFCPU_VERSION);
	json_string(&json, "name", buffer_string(&title));
	json_object(&json, "shared");
	TRY(put_frames(&json, profile, &comms));
	json_object_end(&json);

	json_array(&json, "profiles");
	json_object(&json, NULL);
	json_string(&json, "type", "sampled");
	json_string(&json, "name", buffer_string(&title));
	json_string(&json, "unit", "nanoseconds");
	put_samples(&json, profile, &comms);
	json_object_end(&json);
	json_array_end(&json);
	json_object_end(&json);
	fputc('\n', out);
	return json_finish(&json);
}

const struct format format_speedscope = {
	.running = true,
	.ignores_idle = true,
	.write = write_speedscope,
};
