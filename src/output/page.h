/* The page: one HTML file that holds its style, its script and the data. */
#pragma once

#include "analysis/comparison.h"
#include "output/format.h"

/* The steps that changed the wall time, and both runs as one differential flame graph. */
struct error *page_write_diff(const struct comparison *comparison,
			      const struct format_options *options, FILE *out);
