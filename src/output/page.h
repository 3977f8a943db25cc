/* The page: one HTML file that holds its style, its script and the data. */
#pragma once

#include "output/format.h"

/* Two runs as one differential flame graph. */
struct error *page_write_diff(const struct profile *before, const struct profile *after,
			      const struct format_options *options, FILE *out);
