/* The ways to show what changed between two profiles. page.h has one more. */
#pragma once

#include "output/format.h"

struct error *diff_write_text(const struct profile *before, const struct profile *after,
			      const struct format_options *options, FILE *out);
struct error *diff_write_markdown(const struct profile *before, const struct profile *after,
				  const struct format_options *options, FILE *out);
struct error *diff_write_json(const struct profile *before, const struct profile *after,
			      const struct format_options *options, FILE *out);
