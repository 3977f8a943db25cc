/* What `why` says of a run, as page/profile.js reads it. */
#pragma once

#include "output/page_words.h"
#include "profile/profile.h"

/* Writes "answer", or "noAnswer" with the reason. */
struct error *page_answer_put(struct page_words *words, const struct profile *profile,
			      bool in_diff);
