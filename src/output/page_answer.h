/* What `why` says of a run, as page/profile.js reads it. */
#pragma once

#include "analysis/comparison.h"
#include "output/page_words.h"

/* Writes "answer", or "noAnswer" with the reason. */
struct error *page_answer_put(struct page_words *words, const struct profile *profile);
/* The same for one side of a diff, whose steps are the changes. */
struct error *page_answer_put_change(struct page_words *words, const struct comparison *diff,
				     bool after);
