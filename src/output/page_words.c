#include "output/page_words.h"

void page_put_word(struct page_words *words, const char *text)
{
	const char *word = text ?: "";
	bool added;
	size_t *place = table_intern(&words->words, word, strlen(word), sizeof(*place), &added);

	if (place && added)
		*place = table_count(&words->words) - 1;
	words->json->failed |= !place;
	json_number(words->json, NULL, place ? *place : 0);
}

void page_put_phrase(struct page_words *words, struct buffer *phrase)
{
	page_put_word(words, buffer_string(phrase));
	words->json->failed |= phrase->failed;
	buffer_clear(phrase);
}

void page_words_finish(struct page_words *words)
{
	json_array(words->json, "words");
	TABLE_FOR_EACH(size_t, place, &words->words)
		json_string(words->json, NULL, table_key(place, NULL));
	json_array_end(words->json);
}

void page_words_release(struct page_words *words)
{
	table_release(&words->words);
	table_release(&words->rows);
}
