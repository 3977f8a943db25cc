/* One run, as page/profile.js reads it. */
#pragma once

#include "analysis/comparison.h"
#include "output/page_words.h"

/* diff may be NULL. In one, names are their stable forms and there is no timeline. */
struct error *page_data_put_run(struct page_words *words, const struct profile *profile,
				const struct comparison *diff);
/* `group` is the number of its row or step. */
void page_data_put_wait(struct page_words *words, const struct profile_wait *wait, size_t group,
			const struct comparison *diff);
