#include "output/page_words.h"

static void put_place(struct json *json, struct table *table, const void *key, size_t size)
{
	bool added;
	size_t *place = table_intern(table, key, size, sizeof(*place), &added);

	if (place && added)
		*place = table_count(table) - 1;
	json->failed |= !place;
	json_number(json, NULL, place ? *place : 0);
}

void page_put_word(struct page_words *words, const char *text)
{
	put_place(words->json, &words->words, text ?: "", strlen(text ?: ""));
}

void page_put_phrase(struct page_words *words, struct buffer *phrase)
{
	page_put_word(words, buffer_string(phrase));
	words->json->failed |= phrase->failed;
	buffer_clear(phrase);
}

void page_put_key(struct page_words *words, struct buffer *key)
{
	put_place(words->json, &words->keys, key->data, key->size);
	words->json->failed |= key->failed;
	buffer_clear(key);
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
	table_release(&words->keys);
}
