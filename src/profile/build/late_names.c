#include "profile/build/late_names.h"

struct late_name {
	struct location location; /* its file is the latest reading's */
	char *name;
};

struct error *late_names_ask(struct late_names *late, const struct location *location,
			     const char **name)
{
	const uint64_t key[] = { location->image, location->offset };
	struct late_name *entry =
		table_intern(&late->addresses, key, sizeof(key), sizeof(*entry), NULL);

	if (!entry)
		return error_no_memory();
	entry->location = *location;
	*name = entry->name;
	return NULL;
}

struct error *late_names_settle(struct late_names *late, struct symbolizer *symbolizer)
{
	TABLE_FOR_EACH(struct late_name, entry, &late->addresses) {
		struct code_names names = { 0 };

		if (entry->location.file && !entry->name)
			TRY(symbolizer_find(symbolizer, &entry->location, &names));
		entry->location.file = NULL;
		if (!names.count)
			continue;
		entry->name = strdup(names.frames[0].function);
		if (!entry->name)
			return error_no_memory();
		late->found = true;
	}
	return NULL;
}

void late_names_release(struct late_names *late)
{
	TABLE_FOR_EACH(struct late_name, entry, &late->addresses)
		free(entry->name);
	table_release(&late->addresses);
}
