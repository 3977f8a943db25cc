/* The page: one HTML file that holds its style, its script and the data. */
#pragma once

#include "output/format.h"

/* The most spans in which a page looks for the path. */
#define PAGE_MAX_SPANS (4U << 20)

/* The steps that changed, and a differential flame graph. Needs `running`, and spans. */
struct error *page_write_diff(const struct profile *before, const struct profile *after,
			      const struct format_options *options, FILE *out);
