#include "tool/buildid_table.h"

#define MAX_NAMED 12
/* Where there are more, so that one cause does not hide the others. */
#define MAX_NAMED_A_CAUSE 3
#define MAX_KEPT 4096

struct error *buildid_table_know(struct buildid_table *table, const char *argument)
{
	TRY(known_ids_parse(&table->known, argument));
	if (!table_count(&table->known.by_path))
		log_warning(table->log, "--known-build-ids '%s' has no entries", argument);
	return known_ids_follow_links(&table->known);
}

static struct error *note_missing(struct buildid_table *table, const struct file *file,
				  struct error *cause)
{
	if (cause->os_code == ENOMEM)
		return cause;
	if (++table->missed <= MAX_KEPT &&
	    ARRAY_PUSH(table->missing, (struct missing_id){ file->path, cause }))
		return NULL;
	error_free(cause);
	return table->missed > MAX_KEPT ? NULL : error_no_memory();
}

struct error *buildid_table_settle(struct buildid_table *table, const struct process *process,
				   struct file *file)
{
	const struct build_id *known = known_ids_find(&table->known, file->path);
	bool had_one = file->id.size;
	struct build_id id;

	if (known && had_one && !build_id_equal(known, &file->id))
		log_warning(table->log,
			    "%s keeps the build id %s that it was recorded with, not the known %s",
			    file->path, build_id_text(&file->id).text, build_id_text(known).text);
	if (known && !had_one)
		file->id = *known;

	struct error *cause = locator_identify(table->locator, process, file, &id);
	if (cause)
		return note_missing(table, file, cause);
	file->id = id;
	table->kept += had_one;
	table->given += !had_one;
	return NULL;
}

void buildid_table_report(const struct buildid_table *table)
{
	AUTO_BUFFER struct buffer line = { 0 };
	AUTO_TABLE struct table causes = { 0 };
	size_t named = 0;

	buffer_printf(&line, "%zu %s got a build id", table->given,
		      table->given == 1 ? "file" : "files");
	if (table->kept)
		buffer_printf(&line, ", %zu already had one", table->kept);
	if (table->missed)
		buffer_printf(&line, ", %zu got none:", table->missed);
	log_notice(table->log, "%s", buffer_string(&line));

	ARRAY_FOR_EACH(missing, table->missing) {
		const char *cause = missing->cause->message;
		size_t *count = table_intern(&causes, cause, strlen(cause), sizeof(*count), NULL);
		bool shown = table->missed <= MAX_NAMED || (count && ++*count <= MAX_NAMED_A_CAUSE);

		named += shown;
		log_at(table->log, shown ? LOG_NOTICE : LOG_DETAIL, "no build id for %s: %s",
		       missing->path, cause);
	}
	if (named < table->missed)
		log_notice(table->log, "and %zu more for these reasons; -v lists them",
			   table->missed - named);
	known_ids_report_unused(&table->known, table->log);
}

void buildid_table_release(struct buildid_table *table)
{
	ARRAY_FOR_EACH(missing, table->missing)
		error_free(missing->cause);
	free(table->missing.items);
	known_ids_release(&table->known);
}
