/* What each process ran, and where. */
#include "perfdata/command.h"
#include "profile/build/fact_reader.h"

static struct error *read_record(const struct fact_context *context, const struct record *rec)
{
	struct command command;
	struct note note;

	if (!note_parse(rec, &note) || !command_parse(&note, &command) || !*command.label)
		return NULL;

	struct profile_process *process = thread_table_process(context->threads, command.pid);
	if (!process)
		return NULL;

	const struct profile_command *stored = store_command(context->profile, command.label,
							     *command.group ? command.group : NULL);
	if (*command.directory)
		process->directory = store_string(context->profile, command.directory);
	if (!stored || (*command.directory && !process->directory))
		return error_no_memory();
	return thread_table_set_command(context->threads, process, stored, note.time);
}

const struct fact_reader command_reader = { .record = read_record };
