#include "perfdata/command.h"

#include "perfdata/varint.h"

bool command_parse(const struct note *note, struct command *out)
{
	struct cursor fields;

	if (!note_open(note, NOTE_COMMAND, &fields))
		return false;
	out->pid = (uint32_t)cursor_varint(&fields);
	out->label = cursor_string(&fields);
	out->group = cursor_string(&fields);
	out->directory = cursor_string(&fields);
	return !fields.overrun;
}

void command_build(struct buffer *fields, const struct command *command)
{
	buffer_varint(fields, command->pid);
	buffer_put_string(fields, command->label);
	buffer_put_string(fields, command->group);
	buffer_put_string(fields, command->directory);
}
