/* The ways to show a critical path. */
#pragma once

#include "analysis/explanation.h"
#include "output/format.h"

/* A column of every row, such as the branch or the commit. Both are printable. */
struct csv_label {
	const char *key, *value;
};

struct error *why_write_text(const struct explanation *why, const struct format_options *options,
			     FILE *out);
struct error *why_write_markdown(const struct explanation *why,
				 const struct format_options *options, FILE *out);
/* These two need a question that was `by_process`. */
struct error *why_write_json(const struct explanation *why, FILE *out);
struct error *why_write_csv(const struct explanation *why, const struct csv_label *labels,
			    size_t label_count, FILE *out);
bool why_csv_has_column(const char *name);

/* "12.4 s: 7.10 s in fsync from save_index (ld), 3.00 s waiting for a CPU." */
struct error *why_sentence(const struct critical_path *path, struct buffer *out);
