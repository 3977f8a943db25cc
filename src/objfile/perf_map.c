#include "objfile/perf_map.h"

#include <ctype.h>

#include "base/search.h"

/* How many entries that begin before an address are tried, and how many may wait unsorted. */
#define MAX_OVERLAPS 4096
#define MAX_UNSORTED 1024

struct perf_map_path perf_map_path(uint32_t pid)
{
	struct perf_map_path path;

	snprintf(path.text, sizeof(path.text), "/tmp/perf-%u.map", pid);
	return path;
}

/* A number in hex, with or without "0x", and the blanks after it. */
static bool take_number(const char **text, uint64_t *out)
{
	char *end;

	if (!isxdigit((unsigned char)**text))
		return false;
	*out = strtoull(*text, &end, 16);
	*text = end + strspn(end, " \t");
	return *text != end;
}

static struct error *add_line(struct perf_map *map, const uint8_t *line, size_t size)
{
	size_t kept = map->names.size;

	while (size && isspace(line[size - 1]))
		size--;
	buffer_put(&map->names, line, size);
	buffer_u8(&map->names, 0);
	TRY(buffer_check(&map->names));

	char *copy = (char *)map->names.data + kept;
	const char *name = copy + strspn(copy, " \t");
	struct perf_map_entry entry = { .name = kept };
	uint64_t code_size;

	map->names.size = kept;
	if (!take_number(&name, &entry.start) || !take_number(&name, &code_size) || !name[0] ||
	    __builtin_add_overflow(entry.start, code_size, &entry.end))
		return NULL;
	map->names.size += strlen(name) + 1;
	memmove(copy, name, map->names.size - kept);
	return ARRAY_PUSH(map->entries, entry) ? NULL : error_no_memory();
}

struct error *perf_map_add(struct perf_map *map, struct span lines)
{
	for (uint64_t at = 0; at < lines.size && map->names.size < PERF_MAP_MAX_SIZE;) {
		const uint8_t *line = lines.data + at, *end = memchr(line, '\n', lines.size - at);
		size_t size = end ? (size_t)(end - line) : lines.size - at;

		TRY(add_line(map, line, size));
		at += size + 1;
	}
	return NULL;
}

static int compare_entries(const void *left, const void *right)
{
	const struct perf_map_entry *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->name, b->name);
}

static void sort_entries(struct perf_map *map)
{
	uint64_t reach = 0;

	ARRAY_SORT(map->entries, compare_entries);
	ARRAY_FOR_EACH(entry, map->entries)
		entry->reach = reach = MAX(reach, entry->end);
	map->sorted_count = map->entries.count;
}

static const struct perf_map_entry *find_entry(const struct perf_map *map, uint64_t address)
{
	const struct perf_map_entry *entries = map->entries.items, *latest = NULL;
	struct {
		const struct perf_map_entry *items;
		size_t count;
	} sorted = { entries, map->sorted_count };

	if (!entries)
		return NULL;
	for (size_t i = map->entries.count; i > map->sorted_count; i--)
		if (entries[i - 1].start <= address && address < entries[i - 1].end)
			return &entries[i - 1];

	size_t past = COUNT_UP_TO(sorted, start, address);
	for (size_t i = past; i && past - i < MAX_OVERLAPS && address < entries[i - 1].reach; i--)
		if (address < entries[i - 1].end && (!latest || entries[i - 1].name > latest->name))
			latest = &entries[i - 1];
	return latest;
}

const char *perf_map_find(struct perf_map *map, uint64_t address)
{
	if (map->entries.count - map->sorted_count > MAX_UNSORTED)
		sort_entries(map);

	const struct perf_map_entry *entry = find_entry(map, address);
	return entry ? (const char *)map->names.data + entry->name : NULL;
}

void perf_map_release(struct perf_map *map)
{
	buffer_release(&map->names);
	free(map->entries.items);
	*map = (struct perf_map){ 0 };
}
