#include "tool/known_ids.h"

#include <ctype.h>

#include "base/text.h"
#include "base/units.h"
#include "machine/file.h"

#define FILE_PREFIX "file://"
#define MAX_FILE_SIZE (64 * MIB)
#define MAX_UNUSED_NAMED 3
#define HEX_DIGITS "0123456789abcdefABCDEF"

struct known_id {
	struct build_id id;
	bool used;
	struct known_id *as_typed; /* of a real path that the user did not name */
};

/* Takes off the quotes that a shell would have. */
static char *unquote(char *text)
{
	size_t length = strlen(text);

	if (length < 2 || !strchr("\"'", text[0]) || text[length - 1] != text[0] ||
	    memchr(text + 1, text[0], length - 2))
		return text;
	text[length - 1] = '\0';
	return text_trim(text + 1);
}

static bool has_hex_prefix(const char *text)
{
	return text[0] == '0' && tolower((unsigned char)text[1]) == 'x';
}

static struct error *add(struct known_ids *known, const struct build_id *id, const char *path)
{
	static const struct build_id zeros;
	bool added;

	if (memcmp(id->bytes, zeros.bytes, sizeof(zeros.bytes)) == 0)
		return error_new("the build id of %s is all zeros", path);

	struct known_id *entry =
		table_intern(&known->by_path, path, file_path_length(path), sizeof(*entry), &added);
	if (!entry)
		return error_no_memory();
	if (!added && !build_id_equal(&entry->id, id))
		return error_new("%s has two build ids, %s and %s", path,
				 build_id_text(&entry->id).text, build_id_text(id).text);
	entry->id = *id;
	return NULL;
}

static struct error *parse_entry(struct known_ids *known, char *entry)
{
	struct build_id id;
	char *word = unquote(entry);
	char *word_end = word + strcspn(word, " \t\xc2"); /* 0xc2 starts a no-break space */
	char *path = text_trim(word_end);

	if (!*path || path == word_end)
		return error_new("'%.80s' is not a build id, a blank and a path", word);
	*word_end = '\0';
	word = unquote(word);
	if (*word == '/')
		return error_new("the build id must come before the path %.200s", word);
	TRY(build_id_parse(word + (has_hex_prefix(word) ? 2 : 0), &id));
	return add(known, &id, unquote(path));
}

/* Whether the text after a comma starts another entry; else the comma is part of a path. */
static bool starts_entry(const char *text)
{
	text += strspn(text, " \t");

	size_t word = strcspn(text, " \t,");
	const char *after = text + word + strspn(text + word, " \t");

	return !word || starts_with(text, FILE_PREFIX) ||
	       strspn(text, HEX_DIGITS) >= MAX(word, 8) ||
	       (after > text + word && *after && strchr("/[\"'", *after));
}

/* Cuts off the next entry of a line, and gives NULL after the last. */
static char *next_entry(char **rest)
{
	char *entry = *rest;
	char *comma = entry ? strchr(entry, ',') : NULL;

	while (comma && !starts_entry(comma + 1))
		comma = strchr(comma + 1, ',');
	if (comma)
		*comma++ = '\0';
	*rest = comma;
	return entry ? text_trim(entry) : NULL;
}

static struct error *parse_line(struct known_ids *known, char *line)
{
	line = text_trim(line);
	if (*line == '#')
		return NULL;
	for (char *entry; (entry = next_entry(&line));)
		if (*entry)
			TRY(parse_entry(known, entry));
	return NULL;
}

struct error *known_ids_parse_lines(struct known_ids *known, char *text)
{
	for (size_t number = 1; text; number++) {
		struct error *err = parse_line(known, strsep(&text, "\n"));

		if (err)
			return error_wrap(err, "line %zu", number);
	}
	return NULL;
}

static struct error *parse_file(struct known_ids *known, const char *path)
{
	AUTO_BUFFER struct buffer text = { 0 };

	TRY(text_read_file(path, MAX_FILE_SIZE, &text));
	buffer_u8(&text, 0);
	TRY(buffer_check(&text));

	struct error *err = known_ids_parse_lines(known, (char *)text.data);
	return err ? error_wrap(err, "%s", path) : NULL;
}

static struct error *parse_item(struct known_ids *known, char *item, size_t number)
{
	if (starts_with(item, FILE_PREFIX))
		return parse_file(known, item + strlen(FILE_PREFIX));
	if (!strpbrk(item, " \t") && access(item, F_OK) == 0)
		return error_new("to read the file %s, write " FILE_PREFIX "%s", item, item);

	struct error *err = parse_entry(known, item);
	return err ? error_wrap(err, "entry %zu", number) : NULL;
}

struct error *known_ids_parse(struct known_ids *known, const char *argument)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf"; /* as "$(cat FILE)" brings it */
	bool marked = starts_with(argument, byte_order_mark);
	AUTO_FREE char *copy = strdup(argument + (marked ? strlen(byte_order_mark) : 0));
	size_t number = 0;

	if (!copy)
		return error_no_memory();
	for (char *lines = copy, *line; (line = strsep(&lines, "\r\n"));) {
		if (*text_trim(line) == '#')
			continue;
		for (char *item; (item = next_entry(&line));) {
			struct error *err = *item ? parse_item(known, item, ++number) : NULL;

			if (err)
				return error_wrap(err, "--known-build-ids");
		}
	}
	return NULL;
}

struct error *known_ids_follow_links(struct known_ids *known)
{
	TABLE_FOR_EACH(struct known_id, entry, &known->by_path) {
		AUTO_FREE char *real =
			entry->as_typed ? NULL : realpath(table_key(entry, NULL), NULL);
		bool added;

		if (!real)
			continue;

		struct known_id *alias =
			table_intern(&known->by_path, real, strlen(real), sizeof(*alias), &added);
		if (!alias)
			return error_no_memory();
		if (added)
			*alias = (struct known_id){ .id = entry->id, .as_typed = entry };
	}
	return NULL;
}

const struct build_id *known_ids_find(struct known_ids *known, const char *path)
{
	struct known_id *entry = table_find(&known->by_path, path, strlen(path));

	if (!entry)
		return NULL;
	(entry->as_typed ?: entry)->used = true;
	return &entry->id;
}

void known_ids_report_unused(const struct known_ids *known, const struct log *log)
{
	size_t unused = 0;

	TABLE_FOR_EACH(struct known_id, entry, &known->by_path)
		if (!entry->used && !entry->as_typed)
			log_at(log, ++unused > MAX_UNUSED_NAMED ? LOG_DETAIL : LOG_NOTICE,
			       "--known-build-ids names %s, which the recording does not map",
			       (const char *)table_key(entry, NULL));
	if (unused > MAX_UNUSED_NAMED)
		log_notice(log, "and %zu more such paths; -v lists them",
			   unused - MAX_UNUSED_NAMED);
}

void known_ids_release(struct known_ids *known)
{
	table_release(&known->by_path);
}
