/* One run, as page/profile.js reads it. */
#pragma once

#include "output/page_words.h"
#include "profile/profile.h"

/* In a diff, names are their stable forms and there is no timeline. */
struct error *page_data_put_run(struct page_words *words, const struct profile *profile,
				bool in_diff);
/* `group` is the number of its row or step. */
void page_data_put_wait(struct page_words *words, const struct profile_wait *wait, size_t group,
			bool stable);
