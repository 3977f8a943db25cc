/* The page's data gives each name once, and elsewhere its place in the list. */
#pragma once

#include "base/buffer.h"
#include "base/table.h"
#include "output/json_writer.h"

/* Zeroed but for `json` is empty. */
struct page_words {
	struct json *json;
	struct table words;
	struct table rows; /* of a diff: from what both runs match them by to their numbers */
};

/* Writes the text's place. NULL is "". */
void page_put_word(struct page_words *words, const char *text);
/* The same for the phrase, which it clears. */
void page_put_phrase(struct page_words *words, struct buffer *phrase);
/* Writes the list. */
void page_words_finish(struct page_words *words);
void page_words_release(struct page_words *words);
