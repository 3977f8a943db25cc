#include "record/stream/command_notes.h"

#include <limits.h>

#include "base/proc_path.h"
#include "base/text.h"
#include "base/units.h"
#include "perfdata/feature.h"
#include "record/stream/wire_path.h"

#define PATIENCE_NS NS_PER_S

static void append_whole_line(struct buffer *line, const word_list *words)
{
	ARRAY_FOR_EACH(word, *words) {
		bool quoted = !**word || strpbrk(*word, " \t\n");

		buffer_printf(line, quoted ? "%s'%s'" : "%s%s", line->size ? " " : "", *word);
	}
}

/* From `args` and `directory`. */
static struct error *pass_command(struct command_notes *notes, uint32_t pid, const char *comm,
				  uint64_t time, struct tool *chain)
{
	struct command_label *label = &notes->label;

	if (!words_split((const char *)notes->args.data, notes->args.size, &notes->words))
		return error_no_memory();
	command_label_make(label, notes->words.items, notes->words.count, comm);
	if (notes->mode == ARGS_NONE)
		label->text.size = label->group_size = label->program_size;
	buffer_clear(&notes->line);
	if (notes->mode == ARGS_ALL && notes->words.count)
		append_whole_line(&notes->line, &notes->words);
	else
		buffer_put(&notes->line, label->text.data, label->text.size);
	label->text.size = label->group_size;

	buffer_clear(&notes->fields);
	command_build(&notes->fields,
		      &(struct command){ .pid = pid,
					 .label = buffer_string(&notes->line),
					 .group = buffer_string(&label->text),
					 .directory = buffer_string(&notes->directory) });
	if (notes->args.failed || notes->line.failed || label->text.failed ||
	    notes->directory.failed)
		return error_no_memory();
	return pass_note_fields(chain, notes->event, NOTE_COMMAND, time, &notes->fields);
}

/* What is missing may end in any option, so it stands as one that is not known. */
static void put_around_gap(struct command_notes *notes, const char *args, size_t size)
{
	const char *tail = memchr(args + WIRE_ARGS_HEAD_SIZE, 0, size - WIRE_ARGS_HEAD_SIZE);

	buffer_put(&notes->args, args, WIRE_ARGS_HEAD_SIZE);
	buffer_printf(&notes->args, "...%c%s", 0, notes->mode == ARGS_ALL ? "..." : "--cut");
	if (tail)
		buffer_put(&notes->args, tail, (size_t)(args + size - tail));
}

struct error *command_notes_pass_exec(struct command_notes *notes, const struct wire_record *wire,
				      struct span bytes, struct tool *chain)
{
	struct cursor section = cursor_over(bytes.data, bytes.size, false);
	const struct wire_command *command = cursor_take(&section, sizeof(*command));
	const void *directory = command ? cursor_take(&section, command->directory_size) : NULL;
	const char *args = command ? cursor_take(&section, command->args_size) : NULL;
	char comm[COMM_SIZE + 1] = { 0 };

	if (!args || notes->off)
		return NULL;
	memcpy(comm, command->comm, COMM_SIZE);
	buffer_clear(&notes->directory);
	wire_path_append(&notes->directory, (struct span){ directory, command->directory_size },
			 command->directory_end);
	buffer_clear(&notes->args);
	if (command->has_gap && command->args_size > WIRE_ARGS_HEAD_SIZE)
		put_around_gap(notes, args, command->args_size);
	else
		buffer_put(&notes->args, args, command->args_size);
	return pass_command(notes, wire->pid, comm, wire->time_ns, chain);
}

/* A program that has given itself a title has one word, with spaces, where its arguments were. */
static void split_arguments(struct buffer *args)
{
	args->size = MIN(args->size, WIRE_ARGS_HEAD_SIZE + WIRE_ARGS_TAIL_SIZE);
	while (args->size && !args->data[args->size - 1])
		args->size--;

	bool is_title = args->size && !memchr(args->data, 0, args->size);
	for (size_t i = 0; is_title && i < args->size; i++)
		if (args->data[i] == ' ')
			args->data[i] = 0;
	if (args->size)
		buffer_u8(args, 0);
}

static void read_directory(uint32_t pid, struct buffer *out)
{
	char directory[PATH_MAX] = { 0 }, root[PATH_MAX] = { 0 };
	ssize_t root_length = readlink(proc_path(pid, "root").text, root, sizeof(root) - 1);

	if (readlink(proc_path(pid, "cwd").text, directory, sizeof(directory) - 1) < 0)
		return;

	bool in_root = root_length > 1 && starts_with(directory, root) &&
		       (!directory[root_length] || directory[root_length] == '/');
	const char *path = in_root ? directory + root_length : directory;
	buffer_printf(out, "%s", *path ? path : "/");
}

struct error *command_notes_follow(struct command_notes *notes, const struct record *rec,
				   struct tool *chain)
{
	struct task_fields task;
	char comm[COMM_SIZE + 1];

	if (rec->type == RECORD_FINISHED_ROUND)
		proc_reader_rest(&notes->reader);
	if (rec->type != PERF_RECORD_FORK || notes->off)
		return NULL;
	TRY(task_parse(rec, &task));
	/* A program that records itself would take the reader's thread for its own. */
	if (!task.made_up || task.tid != task.pid || task.pid == (uint32_t)getpid() ||
	    !proc_read_comm(task.pid, comm))
		return NULL;
	buffer_clear(&notes->args);
	notes->reader.patience_ns = PATIENCE_NS;
	TRY(proc_read(&notes->reader, task.pid, "cmdline", &notes->args));
	split_arguments(&notes->args);
	if (!notes->args.size) /* a kernel thread, or one that has ended or hangs */
		return buffer_check(&notes->args);
	buffer_clear(&notes->directory);
	read_directory(task.pid, &notes->directory);
	return pass_command(notes, task.pid, comm, rec->time, chain);
}

void command_notes_release(struct command_notes *notes)
{
	proc_reader_rest(&notes->reader);
	free(notes->words.items);
	buffer_release(&notes->label.text);
	buffer_release(&notes->args);
	buffer_release(&notes->line);
	buffer_release(&notes->directory);
	buffer_release(&notes->fields);
}

struct error *command_notes_describe_host(struct tool *chain, char *const *argv,
					  char *const *command, enum args_mode mode)
{
	if (!argv || !command || mode == ARGS_ALL)
		return features_describe_host(chain, argv);

	struct command_label label = { 0 };
	size_t count = 0;
	while (command[count])
		count++;
	command_label_make(&label, (const char *const *)command, count, NULL);

	AUTO_BUFFER struct buffer text = label.text;
	AUTO_FREE char **kept = calloc((size_t)(command - argv) + 2, sizeof(*kept));
	if (mode == ARGS_NONE)
		text.size = label.program_size;
	buffer_u8(&text, 0);
	if (!kept || text.failed)
		return error_no_memory();
	memcpy(kept, argv, (size_t)(command - argv) * sizeof(*kept));
	kept[command - argv] = (char *)text.data;
	return features_describe_host(chain, kept);
}
