/* The ways to show what changed between two profiles. page.h has one more. */
#pragma once

#include "analysis/comparison.h"
#include "output/format.h"
#include "output/json_writer.h"

struct error *diff_write_text(const struct comparison *comparison,
			      const struct format_options *options, FILE *out);
struct error *diff_write_markdown(const struct comparison *comparison,
				  const struct format_options *options, FILE *out);
struct error *diff_write_json(const struct comparison *comparison,
			      const struct format_options *options, FILE *out);

/* Adds `sentence`, the wall times and `path` to an open object, where they are known. */
struct error *json_path_change(struct json *json, const struct path_change *change);
