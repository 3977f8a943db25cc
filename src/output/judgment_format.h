/* The ways to show what `check` found. */
#pragma once

#include "analysis/judgment.h"
#include "output/format.h"

struct error *judgment_write_text(const struct judgment *judgment,
				  const struct format_options *options, FILE *out);
struct error *judgment_write_json(const struct judgment *judgment,
				  const struct format_options *options, FILE *out);
struct error *judgment_write_markdown(const struct judgment *judgment,
				      const struct format_options *options, FILE *out);
/* A test case for each check. */
struct error *judgment_write_junit(const struct judgment *judgment,
				   const struct format_options *options, FILE *out);
