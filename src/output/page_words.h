/* The page's data gives each name once, and elsewhere its place in the list. */
#pragma once

#include "base/buffer.h"
#include "base/table.h"
#include "output/json_writer.h"

/* Zeroed but for `json` is empty. Keys serve only to match the rows of one run with another's. */
struct page_words {
	struct json *json;
	struct table words, keys;
};

/* Writes the text's place. NULL is "". */
void page_put_word(struct page_words *words, const char *text);
/* The same for the phrase, which it clears. */
void page_put_phrase(struct page_words *words, struct buffer *phrase);
/* Writes a number that is equal where the keys are, and clears the key. */
void page_put_key(struct page_words *words, struct buffer *key);
/* Writes the list. */
void page_words_finish(struct page_words *words);
void page_words_release(struct page_words *words);
