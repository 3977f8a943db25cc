#include "output/page.h"

#include "output/page_answer.h"
#include "output/page_data.h"
#include "output/phrase.h"
#include "output/title.h"

#define DATA_MARK "<!-- embed: data -->"
/* The most spans in which the page looks for the path. */
#define PAGE_MAX_SPANS (4U << 20)

static const char template[] = {
#include "page_template.h"
	0
};

static struct error *put_run(struct page_words *words, const struct profile *profile,
			     const struct comparison *diff)
{
	AUTO_BUFFER struct buffer gaps = { 0 };
	struct json *json = words->json;

	phrase_gaps(&gaps, profile);
	json_object(json, NULL);
	json_string(json, "path", profile->sources.items[0]->path);
	json_string(json, "gaps", buffer_string(&gaps));
	TRY(page_data_put_run(words, profile, diff));
	TRY(diff ? page_answer_put_change(words, diff, profile == diff->after)
		 : page_answer_put(words, profile));
	json_object_end(json);
	return buffer_check(&gaps);
}

static struct error *put_origin(struct json *json, const struct profile *before,
				const struct profile *profile)
{
	const struct profile_source *first = profile->sources.items[0];
	AUTO_BUFFER struct buffer origin = { 0 };

	if (before)
		buffer_printf(&origin, "%s \u2192 %s", before->sources.items[0]->path, first->path);
	else if (profile->sources.count == 1 && strcmp(first->host, first->path) != 0)
		buffer_printf(&origin, "%s, from %s", first->path, first->host);
	if (profile->filtered)
		buffer_printf(&origin, "%sfiltered", origin.size ? ", " : "");
	json_string(json, "origin", buffer_string(&origin));
	return buffer_check(&origin);
}

/* diff may be NULL. */
static struct error *write_page(const struct comparison *diff, const struct profile *profile,
				const struct format_options *options, FILE *out)
{
	const struct profile *before = diff ? diff->before : NULL;
	const char *mark = strstr(template, DATA_MARK);
	AUTO_JSON struct json json = { 0 };
	__attribute__((cleanup(page_words_release))) struct page_words words = { .json = &json };
	AUTO_BUFFER struct buffer title = { 0 };

	TRY(title_of(profile, options, &title));
	TRY(json_start_in_html(&json, out));
	fwrite(template, 1, (size_t)(mark - template), out);
	fputs("<script type=\"application/json\" id=\"data\">", out);

	json_object(&json, NULL);
	json_string(&json, "title", buffer_string(&title));
	TRY(put_origin(&json, before, profile));
	json_array(&json, "runs");
	if (before)
		TRY(put_run(&words, before, diff));
	TRY(put_run(&words, profile, diff));
	json_array_end(&json);
	page_words_finish(&words);
	json_object_end(&json);

	fputs("</script>", out);
	fputs(mark + strlen(DATA_MARK), out);
	return json_finish(&json);
}

struct error *page_write_diff(const struct comparison *comparison,
			      const struct format_options *options, FILE *out)
{
	return write_page(comparison, comparison->after, options, out);
}

static struct error *write_html(const struct profile *profile, const struct format_options *options,
				FILE *out)
{
	return write_page(NULL, profile, options, out);
}

const struct format format_html = {
	.running = true,
	.max_spans = PAGE_MAX_SPANS,
	.write = write_html,
};
