/* Streams JSON. A failure is remembered: json_finish tells of it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct json {
	struct yajl_gen_t *generator;
	bool failed;
};

struct error *json_start(struct json *json, FILE *out, bool pretty);
/* For the inside of a script element, which no string can end. */
struct error *json_start_in_html(struct json *json, FILE *out);
struct error *json_finish(struct json *json);
void json_release(struct json *json);
#define AUTO_JSON __attribute__((cleanup(json_release)))

/* key is NULL inside an array, and for the outermost value. Text must be valid UTF-8. */
void json_object(struct json *json, const char *key);
void json_object_end(struct json *json);
void json_array(struct json *json, const char *key);
void json_array_end(struct json *json);
void json_string(struct json *json, const char *key, const char *text);
void json_number(struct json *json, const char *key, uint64_t value);
void json_signed(struct json *json, const char *key, int64_t value);
void json_real(struct json *json, const char *key, double value, int decimals);
void json_bool(struct json *json, const char *key, bool value);
