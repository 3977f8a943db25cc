#include "runtime/script_reader.h"

#include "base/text.h"
#include "perfdata/varint.h"
#include "runtime/runtimes.h"

struct defined_function {
	enum script_language language;
	enum code_owner owner;
	const char *file;
	char name[];
};

static struct error *define(struct script_reader *reader, const struct script_function *function)
{
	size_t name_size = strlen(function->name) + 1, file_size = strlen(function->file) + 1;
	bool added;
	struct defined_function *defined =
		table_intern(&reader->functions, &function->id, sizeof(function->id),
			     sizeof(*defined) + name_size + file_size, &added);

	if (!defined)
		return error_no_memory();
	if (!added)
		return NULL;
	defined->language = function->language;
	defined->owner = script_owner_of(function->language, function->name, function->file);
	memcpy(defined->name, function->name, name_size);
	defined->file = memcpy(defined->name + name_size, function->file, file_size);
	return NULL;
}

struct error *script_reader_update(struct script_reader *reader, const struct record *rec)
{
	struct script_function function;
	struct note note;

	if (!note_parse(rec, &note) || note.kind != NOTE_SCRIPT_CODE)
		return NULL;

	struct cursor fields = cursor_over(note.fields.data, note.fields.size, false);
	while (script_function_next(&fields, &function))
		TRY(define(reader, &function));
	return NULL;
}

static struct span rest_of(const struct cursor *c)
{
	return (struct span){ c->data + c->at, cursor_left(c) };
}

struct span script_frames_of(const struct sample *sample)
{
	struct cursor section;

	return section_find(payload_sections(sample), SECTION_SCRIPT_FRAMES, &section)
		       ? rest_of(&section)
		       : (struct span){ 0 };
}

bool script_holder_of(const struct wait_payload *wait, uint32_t *tid, struct span *frames)
{
	struct cursor section;

	if (!section_find(wait->sections, SECTION_GIL_HOLDER, &section))
		return false;
	*tid = (uint32_t)cursor_varint(&section);
	*frames = rest_of(&section);
	return !section.overrun;
}

/* PREFIX/bin/pytest is not the user's: it was installed with what it runs, in PREFIX/lib. */
static void disown_launcher(struct script_stack *stack)
{
	struct script_frame *root = &stack->frames[stack->depth - 1];
	const char *name = strrchr(root->file, '/');

	if (root->owner != CODE_OF_USER || !name || name - root->file < 4 ||
	    !starts_with(name - 4, "/bin/"))
		return;

	size_t prefix = (size_t)(name - 4 - root->file);
	for (const struct script_frame *frame = stack->frames; frame < root; frame++)
		if (frame->owner != CODE_OF_USER && strncmp(frame->file, root->file, prefix) == 0 &&
		    (!prefix || starts_with(frame->file + prefix, "/lib")))
			root->owner = CODE_OF_LIBRARY;
}

const struct script_stack *script_reader_stack(struct script_reader *reader, struct span frames)
{
	struct cursor c = cursor_over(frames.data, frames.size, false);
	struct stored_frame stored;
	uint32_t native_index = 0;

	reader->stack.depth = 0;
	while (stored_frame_next(&c, &stored)) {
		const struct defined_function *function = table_find(
			&reader->functions, &stored.function_id, sizeof(stored.function_id));

		native_index = MAX(native_index, stored.native_index);
		if (function && !script_stack_add(&reader->stack,
						  (struct script_frame){
							  function->language, function->name,
							  function->file, stored.line, native_index,
							  stored.stands_in, function->owner }))
			break;
	}
	if (reader->stack.depth)
		disown_launcher(&reader->stack);
	return &reader->stack;
}

void script_reader_release(struct script_reader *reader)
{
	table_release(&reader->functions);
}
