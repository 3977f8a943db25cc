/*
 * The kernel lists its own symbols in the order of their addresses, so that part is searched as
 * text and never parsed as a whole. Modules and BPF programs follow in no order, and are indexed
 * when an address first needs them.
 */
#include "objfile/kallsyms.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/io.h"
#include "base/search.h"
#include "base/table.h"
#include "base/text.h"
#include "base/units.h"

#define MAX_TEXT_SIZE (256 * MIB)
/* The list has no sizes. An address this far past a symbol is in something that is not listed. */
#define MAX_FUNCTION_SIZE ((uint64_t)256 << 10)

/* "ADDRESS TYPE NAME", then "\t[MODULE]" outside the kernel's own image. */
struct line {
	uint64_t address;
	char type; /* 0 in a line that is no symbol */
	const char *name, *module;
	size_t name_size, module_size;
	size_t start, next; /* offsets in the text */
};

struct module_symbol {
	uint64_t address;
	size_t line;
};

struct kallsyms {
	size_t users;
	struct buffer text; /* ends in a newline and a terminator */
	size_t image_size;  /* of the sorted part */
	bool modules_indexed;
	ARRAY(struct module_symbol) modules;
	struct table strings; /* those handed out */
};

static const char *text_of(const struct kallsyms *kallsyms)
{
	return (const char *)kallsyms->text.data;
}

/* The line that holds the byte at offset. */
static struct line line_at(const struct kallsyms *kallsyms, size_t offset)
{
	const char *text = text_of(kallsyms);
	const char *before = memrchr(text, '\n', offset);
	const char *at = before ? before + 1 : text;
	const char *end = rawmemchr(text + offset, '\n');
	struct line line = { .start = (size_t)(at - text), .next = (size_t)(end + 1 - text) };
	char *fields;

	if (!isxdigit((unsigned char)*at))
		return line;
	line.address = strtoull(at, &fields, 16);
	if (end - fields < 4 || fields[0] != ' ' || fields[2] != ' ')
		return line;
	line.type = fields[1];
	line.name = fields + 3;
	line.name_size = strcspn(line.name, "\t \r\n");

	const char *tag = line.name + line.name_size;
	if ((tag[0] == '\t' || tag[0] == ' ') && tag[1] == '[') {
		line.module = tag + 2;
		line.module_size = strcspn(line.module, "]\n");
	}
	return line;
}

/* The offset of the first line before `end` that is in a module or above the address. */
static size_t first_line_past(const struct kallsyms *kallsyms, size_t end, uint64_t address)
{
	size_t low = 0;

	while (low < end) {
		struct line line = line_at(kallsyms, low + (end - low) / 2);

		if (line.module || line.address > address)
			end = line.start;
		else
			low = line.next;
	}
	return low;
}

static struct error *read_text(int fd, struct buffer *text)
{
	struct stat status;

	if (fstat(fd, &status) == 0 && (uint64_t)status.st_size < MAX_TEXT_SIZE)
		buffer_reserve(text, (size_t)status.st_size + 8192);
	lseek(fd, 0, SEEK_SET); /* a pipe is read from where it is */
	TRY(read_to_end(fd, MAX_TEXT_SIZE, text));
	while (text->size && isspace(text->data[text->size - 1]))
		text->size--;
	buffer_u8(text, '\n');
	buffer_string(text);
	return buffer_check(text);
}

struct error *kallsyms_load(int fd, struct kallsyms **out)
{
	AUTO(kallsyms_free) struct kallsyms *kallsyms = calloc(1, sizeof(*kallsyms));
	if (!kallsyms)
		return error_no_memory();
	kallsyms->users = 1;

	struct error *err = read_text(fd, &kallsyms->text);
	if (err)
		return error_wrap(err, "kernel symbols");
	kallsyms->image_size = first_line_past(kallsyms, kallsyms->text.size, UINT64_MAX);
	if (!kallsyms->image_size || !line_at(kallsyms, 0).type)
		return error_new("the list of kernel symbols is empty or damaged");
	if (!line_at(kallsyms, (kallsyms->image_size - 1) / 2).address &&
	    !line_at(kallsyms, kallsyms->image_size - 1).address)
		return error_new("the addresses of kernel symbols are hidden; "
				 "run as root with the sysctl kernel.kptr_restrict at 0 or 1");
	*out = TAKE(kallsyms);
	return NULL;
}

struct kallsyms *kallsyms_share(struct kallsyms *kallsyms)
{
	kallsyms->users++;
	return kallsyms;
}

void kallsyms_free(struct kallsyms *kallsyms)
{
	if (!kallsyms || --kallsyms->users)
		return;
	buffer_release(&kallsyms->text);
	free(kallsyms->modules.items);
	table_release(&kallsyms->strings);
	free(kallsyms);
}

static const char *keep(struct kallsyms *kallsyms, const char *text, size_t size)
{
	void *entry = table_intern(&kallsyms->strings, text, size, 0, NULL);

	return entry ? table_key(entry, NULL) : NULL;
}

static bool is_function(const struct line *line)
{
	return tolower((unsigned char)line->type) == 't' ||
	       tolower((unsigned char)line->type) == 'w';
}

static bool name_ends_in(const struct line *line, const char *suffix)
{
	size_t size = strlen(suffix);

	return line->name_size >= size &&
	       memcmp(line->name + line->name_size - size, suffix, size) == 0;
}

/* Among the names of one address, the lowest is shown. */
static size_t alias_rank(const struct line *line)
{
	if (!is_function(line))
		return SIZE_MAX;
	if (name_ends_in(line, "_text_start") || name_ends_in(line, "_text_end"))
		return SIZE_MAX - 1;
	return strspn(line->name, "_") + (islower((unsigned char)line->type) ? 100 : 0);
}

static struct line find_in_image(const struct kallsyms *kallsyms, uint64_t address)
{
	size_t past = first_line_past(kallsyms, kallsyms->image_size, address);

	if (past == 0 || past >= kallsyms->image_size)
		return (struct line){ 0 };

	struct line best = line_at(kallsyms, past - 1);
	for (struct line line = best; line.start;) {
		line = line_at(kallsyms, line.start - 1);
		if (line.address != best.address)
			break;
		if (alias_rank(&line) < alias_rank(&best))
			best = line;
	}
	return name_ends_in(&best, "_etext") || name_ends_in(&best, "_einittext")
		       ? (struct line){ 0 }
		       : best;
}

static int compare_module_symbols(const void *left, const void *right)
{
	const struct module_symbol *a = left, *b = right;

	return a->address != b->address ? COMPARE(a->address, b->address)
					: COMPARE(a->line, b->line);
}

static void index_modules(struct kallsyms *kallsyms)
{
	kallsyms->modules_indexed = true;
	for (size_t at = kallsyms->image_size; at < kallsyms->text.size;) {
		struct line line = line_at(kallsyms, at);

		/* arm64 marks where code and data begin with "$x" and "$d". */
		if (line.type && line.name[0] != '$' &&
		    !ARRAY_PUSH(kallsyms->modules, (struct module_symbol){ line.address, at })) {
			kallsyms->modules.count = 0; /* a part would give wrong names */
			return;
		}
		at = line.next;
	}
	ARRAY_SORT(kallsyms->modules, compare_module_symbols);
}

static struct line find_in_modules(struct kallsyms *kallsyms, uint64_t address)
{
	if (!kallsyms->modules_indexed)
		index_modules(kallsyms);

	size_t past = COUNT_UP_TO(kallsyms->modules, address, address);
	return past ? line_at(kallsyms, kallsyms->modules.items[past - 1].line)
		    : (struct line){ 0 };
}

static bool holds(const struct line *line, uint64_t address)
{
	return is_function(line) && address - line->address < MAX_FUNCTION_SIZE;
}

static bool find_function(struct kallsyms *kallsyms, uint64_t address, struct line *out)
{
	*out = find_in_image(kallsyms, address);
	if (!holds(out, address))
		*out = find_in_modules(kallsyms, address);
	return holds(out, address);
}

const char *kallsyms_name(struct kallsyms *kallsyms, uint64_t address)
{
	struct line line;

	return find_function(kallsyms, address, &line) ? keep(kallsyms, line.name, line.name_size)
						       : NULL;
}

const char *kallsyms_module(struct kallsyms *kallsyms, uint64_t address)
{
	struct line line;

	if (!find_function(kallsyms, address, &line) || !line.module)
		return "";
	return keep(kallsyms, line.module, line.module_size) ?: "";
}

uint64_t kallsyms_address(struct kallsyms *kallsyms, const char *name)
{
	const char *text = text_of(kallsyms);
	struct line line = { 0 };

	for (const char *found; *name && (found = strstr(text + line.next, name));) {
		line = line_at(kallsyms, (size_t)(found - text));
		if (line.type && line.name_size == strlen(name) && starts_with(line.name, name))
			return line.address;
	}
	return 0;
}
