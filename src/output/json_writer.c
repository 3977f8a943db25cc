#include "output/json_writer.h"

#include <inttypes.h>
#include <string.h>
#include <yajl/yajl_gen.h>

#define NUMBER_SIZE 64

static void print(void *out, const char *text, size_t size)
{
	fwrite_unlocked(text, 1, size, out);
}

/* '<' can only be inside a string, where an escape means the same. */
static void print_in_html(void *out, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '<')
			fputs_unlocked("\\u003c", out);
		else
			putc_unlocked(text[i], out);
	}
}

static struct error *start(struct json *json, yajl_print_t printer, FILE *out, bool pretty)
{
	*json = (struct json){ .generator = yajl_gen_alloc(NULL) };
	if (!json->generator)
		return error_no_memory();
	yajl_gen_config(json->generator, yajl_gen_print_callback, printer, out);
	yajl_gen_config(json->generator, yajl_gen_beautify, (int)pretty);
	yajl_gen_config(json->generator, yajl_gen_indent_string, "  ");
	return NULL;
}

struct error *json_start(struct json *json, FILE *out, bool pretty)
{
	return start(json, print, out, pretty);
}

struct error *json_start_in_html(struct json *json, FILE *out)
{
	return start(json, print_in_html, out, false);
}

struct error *json_finish(struct json *json)
{
	return json->failed ? error_new("cannot write JSON") : NULL;
}

void json_release(struct json *json)
{
	if (json->generator)
		yajl_gen_free(TAKE(json->generator));
}

static void check(struct json *json, yajl_gen_status status)
{
	json->failed |= status != yajl_gen_status_ok;
}

static void put_text(struct json *json, const char *text)
{
	check(json, yajl_gen_string(json->generator, (const unsigned char *)text, strlen(text)));
}

static void put_key(struct json *json, const char *key)
{
	if (key)
		put_text(json, key);
}

void json_object(struct json *json, const char *key)
{
	put_key(json, key);
	check(json, yajl_gen_map_open(json->generator));
}

void json_object_end(struct json *json)
{
	check(json, yajl_gen_map_close(json->generator));
}

void json_array(struct json *json, const char *key)
{
	put_key(json, key);
	check(json, yajl_gen_array_open(json->generator));
}

void json_array_end(struct json *json)
{
	check(json, yajl_gen_array_close(json->generator));
}

void json_string(struct json *json, const char *key, const char *text)
{
	put_key(json, key);
	put_text(json, text);
}

static void put_number(struct json *json, const char *key, const char *digits)
{
	put_key(json, key);
	check(json, yajl_gen_number(json->generator, digits, strlen(digits)));
}

void json_number(struct json *json, const char *key, uint64_t value)
{
	char digits[NUMBER_SIZE];

	snprintf(digits, sizeof(digits), "%" PRIu64, value);
	put_number(json, key, digits);
}

void json_signed(struct json *json, const char *key, int64_t value)
{
	char digits[NUMBER_SIZE];

	snprintf(digits, sizeof(digits), "%" PRId64, value);
	put_number(json, key, digits);
}

void json_real(struct json *json, const char *key, double value, int decimals)
{
	char digits[NUMBER_SIZE];

	snprintf(digits, sizeof(digits), "%.*f", decimals, value);
	put_number(json, key, digits);
}

void json_bool(struct json *json, const char *key, bool value)
{
	put_key(json, key);
	check(json, yajl_gen_bool(json->generator, value));
}
