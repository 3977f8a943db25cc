#include "analysis/budget.h"

#include <ctype.h>

#include "base/text.h"
#include "base/units.h"
#include "profile/pattern.h"

#define FORM "write PATTERN = DURATION, as in 'fsync = 500ms'"
#define SEPARATORS " ,;|"
#define MAX_LIMIT_LENGTH 40

/* Word processors curl quotes. */
static char *unquote(char *text)
{
	static const char *const pairs[][2] = {
		{ "'", "'" }, { "\"", "\"" }, { "\u2018", "\u2019" }, { "\u201c", "\u201d" }
	};

	text = text_trim(text);
	for (size_t i = 0; i < COUNT_OF(pairs); i++) {
		size_t length = strlen(text), quote = strlen(pairs[i][0]);

		if (length >= 2 * quote && starts_with(text, pairs[i][0]) &&
		    strcmp(text + length - quote, pairs[i][1]) == 0 &&
		    strstr(text + quote, pairs[i][1]) == text + length - quote) {
			text[length - quote] = '\0';
			return text + quote;
		}
	}
	return text;
}

/* Cuts a word from the end. */
static bool take_word(char *text, const char *word, bool *taken)
{
	char *blank = strrchr(text, ' ');

	if (!blank || strcasecmp(blank + 1, word) != 0)
		return false;
	*blank = '\0';
	text_trim(text);
	return *taken = true;
}

static struct error *parse_limit(char *text, struct budget *budget)
{
	text = text_trim(text);
	while (take_word(text, "each", &budget->each) || take_word(text, "busy", &budget->busy))
		continue;
	return duration_parse(unquote(text), 0, &budget->limit_ns);
}

/* No name has a tab, and a no-break space is pasted by accident. */
static void plain_blanks(char *text)
{
	char *to = text;

	for (; *text; text++) {
		bool no_break = starts_with(text, "\u00a0");

		text += no_break;
		*to++ = no_break || *text == '\t' ? ' ' : *text;
	}
	*to = '\0';
}

/* Nobody means the blanks in "futex | sleep". */
static void close_up_alternatives(char *pattern)
{
	char *to = pattern;

	for (const char *at = pattern; *at; at++) {
		if (*at == '|' && (at == pattern || at[-1] != '\\')) {
			while (to > pattern && to[-1] == ' ')
				to--;
			at += strspn(at + 1, " ");
			*to++ = '|';
		} else {
			*to++ = *at;
		}
	}
	*to = '\0';
}

static struct error *parse_budget(char *text, struct budget *budget)
{
	char *equals = strrchr(text, '=');

	if (!equals)
		return error_new("'%s' has no limit; " FORM, text);

	AUTO_FREE char *limit = strdup(text_trim(equals + 1));
	if (!limit)
		return error_no_memory();
	TRY(parse_limit(equals + 1, budget));

	/* "fsync <= 2s" means the same, and "operator<= = 2s" still works. */
	if (equals > text && (equals[-1] == '<' || equals[-1] == '='))
		equals--;
	*equals = '\0';
	text = unquote(text);
	if (!*text)
		return error_new("the pattern is empty; write '.' for every wait");
	close_up_alternatives(text);

	regex_t trial;
	TRY(pattern_compile(text, &trial));
	regfree(&trial);

	AUTO_BUFFER struct buffer name = { 0 };
	buffer_printf(&name, "%s = %s", text, limit);
	budget->name = strdup(buffer_string(&name));
	budget->pattern = strdup(text);
	return budget->name && budget->pattern ? buffer_check(&name) : error_no_memory();
}

static bool is_limit(const char *text, size_t length)
{
	char copy[MAX_LIMIT_LENGTH + 1];

	snprintf(copy, sizeof(copy), "%.*s", (int)length, text);

	AUTO(error_free) struct error *err = parse_limit(copy, &(struct budget){ 0 });
	return !err;
}

/* Cuts "a=1s, b=2s" after the first limit, and gives the rest; NULL where it is one budget. */
static char *cut_first_budget(char *text)
{
	const char *last = strrchr(text, '=');

	for (char *equals = strchr(text, '='); equals != last; equals = strchr(equals + 1, '=')) {
		for (size_t length = MIN((size_t)(last - equals) - 1, MAX_LIMIT_LENGTH); length;
		     length--) {
			char *end = equals + 1 + length;

			if (strchr(SEPARATORS, *end) && is_limit(equals + 1, length)) {
				*end++ = '\0';
				return end + strspn(end, SEPARATORS);
			}
		}
	}
	return NULL;
}

struct error *budgets_add(struct budgets *budgets, const char *text)
{
	AUTO_FREE char *copy = strdup(text);

	if (!copy)
		return error_no_memory();
	plain_blanks(copy);
	for (char *one = unquote(copy), *rest; one; one = rest) {
		rest = cut_first_budget(one);
		if (budgets->list.count == BUDGETS_MAX)
			return error_new("more than %d budgets; join some patterns with '|'",
					 BUDGETS_MAX);
		if (!ARRAY_PUSH(budgets->list, (struct budget){ 0 }))
			return error_no_memory();
		TRY(parse_budget(one, &budgets->list.items[budgets->list.count - 1]));
	}
	return NULL;
}

/* '#' begins a comment at the start of a line, or after a limit. */
static void cut_comment(char *line)
{
	char *equals = strchr(line, '=');

	if (*line == '#') {
		*line = '\0';
		return;
	}
	for (; equals; equals = strchr(equals + 1, '=')) {
		char *limit = equals + 1 + strspn(equals + 1, " \"'");

		if (isdigit((unsigned char)*limit) || *limit == '.') {
			limit[strcspn(limit, "#")] = '\0';
			return;
		}
	}
}

struct error *budgets_read(struct budgets *budgets, const char *path)
{
	AUTO_BUFFER struct buffer text = { 0 };
	size_t count = budgets->list.count;

	TRY(text_read_file(path, BUDGET_FILE_MAX_SIZE, &text));

	char *rest = (char *)text.data;
	for (size_t number = 1; rest; number++) {
		char *line = text_trim(strsep(&rest, "\n"));

		plain_blanks(line);
		cut_comment(line);

		struct error *err = *line ? budgets_add(budgets, line) : NULL;
		if (err)
			return error_wrap(err, "%s:%zu", path, number);
	}
	if (budgets->list.count == count)
		return error_new("%s has no budget; " FORM, path);
	return NULL;
}

void budgets_release(struct budgets *budgets)
{
	ARRAY_FOR_EACH(budget, budgets->list) {
		free(budget->name);
		free(budget->pattern);
	}
	free(budgets->list.items);
}
