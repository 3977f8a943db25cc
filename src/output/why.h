/* The ways to show a critical path. */
#pragma once

#include "analysis/path.h"
#include "output/format.h"

struct error *why_write_text(const struct critical_path *path, const struct format_options *options,
			     FILE *out);
struct error *why_write_json(const struct critical_path *path, FILE *out);

/* "12.4 s: 7.10 s in fsync from save_index (ld), 3.00 s waiting for a CPU." */
struct error *why_sentence(const struct critical_path *path, struct buffer *out);
