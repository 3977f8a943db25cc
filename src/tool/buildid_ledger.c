#include "tool/buildid_ledger.h"

#define MAX_NAMED 12
/* Where there are more, so that one cause does not hide the others. */
#define MAX_NAMED_A_CAUSE 3
#define MAX_KEPT 4096

struct error *buildid_ledger_know(struct buildid_ledger *ledger, const char *argument)
{
	TRY(known_ids_parse(&ledger->known, argument));
	if (!table_count(&ledger->known.by_path))
		log_warning(ledger->log, "--known-build-ids '%s' has no entries", argument);
	return known_ids_follow_links(&ledger->known);
}

static struct error *note_missing(struct buildid_ledger *ledger, const struct file *file,
				  struct error *cause)
{
	if (cause->os_code == ENOMEM)
		return cause;
	if (++ledger->missed > MAX_KEPT) {
		error_free(cause);
		return NULL;
	}
	if (ARRAY_PUSH(ledger->missing, (struct missing_id){ file->path, cause }))
		return NULL;
	error_free(cause);
	return error_no_memory();
}

struct error *buildid_ledger_settle(struct buildid_ledger *ledger, const struct process *process,
				    struct file *file)
{
	const struct build_id *known = known_ids_find(&ledger->known, file->path);
	bool had_one = file->id.size;
	struct build_id id;

	if (known && had_one && !build_id_equal(known, &file->id))
		log_warning(ledger->log,
			    "%s keeps the build id %s that it was recorded with, not the known %s",
			    file->path, build_id_text(&file->id).text, build_id_text(known).text);
	if (known && !had_one)
		file->id = *known;

	struct error *cause = locator_identify(ledger->locator, process, file, &id);
	if (cause)
		return note_missing(ledger, file, cause);
	file->id = id;
	ledger->kept += had_one;
	ledger->given += !had_one;
	return NULL;
}

void buildid_ledger_report(const struct buildid_ledger *ledger)
{
	AUTO_BUFFER struct buffer line = { 0 };
	AUTO_TABLE struct table causes = { 0 };
	size_t named = 0;

	buffer_printf(&line, "%zu %s got a build id", ledger->given,
		      ledger->given == 1 ? "file" : "files");
	if (ledger->kept)
		buffer_printf(&line, ", %zu already had one", ledger->kept);
	if (ledger->missed)
		buffer_printf(&line, ", %zu got none:", ledger->missed);
	log_notice(ledger->log, "%s", buffer_string(&line));

	ARRAY_FOR_EACH(missing, ledger->missing) {
		const char *cause = missing->cause->message;
		size_t *count = table_intern(&causes, cause, strlen(cause), sizeof(*count), NULL);
		bool shown =
			ledger->missed <= MAX_NAMED || (count && ++*count <= MAX_NAMED_A_CAUSE);

		named += shown;
		log_at(ledger->log, shown ? LOG_NOTICE : LOG_DETAIL, "no build id for %s: %s",
		       missing->path, cause);
	}
	if (named < ledger->missed)
		log_notice(ledger->log, "and %zu more for these reasons; -v lists them",
			   ledger->missed - named);
	known_ids_report_unused(&ledger->known, ledger->log);
}

void buildid_ledger_release(struct buildid_ledger *ledger)
{
	ARRAY_FOR_EACH(missing, ledger->missing)
		error_free(missing->cause);
	free(ledger->missing.items);
	known_ids_release(&ledger->known);
}
