#include "runtime/script_writer.h"

#include "perfdata/varint.h"

#define MAX_FUNCTIONS (1 << 16)
#define MAX_TEXT 1024
#define FULL_NOTE_SIZE 32768

struct known_function {
	uint64_t id;
	uint64_t defined; /* 1 more than `forgotten` was at the time */
};

static struct error *pass_definitions(struct script_writer *writer,
				      const struct runtime_sample *sample)
{
	struct buffer *fields = &writer->definitions;
	struct note note = { .kind = NOTE_SCRIPT_CODE,
			     .time = sample->who.time,
			     .fields = { fields->data, fields->size } };
	struct record rec;

	TRY(buffer_check(fields));
	if (!fields->size)
		return NULL;
	buffer_clear(fields);
	TRY(note_build(&writer->scratch, sample->event, &note, &rec));
	return sample->next->record(sample->next, &rec);
}

static size_t append_text(struct buffer *key, const char *text)
{
	size_t start = key->size;

	buffer_put(key, text, strnlen(text, MAX_TEXT));
	buffer_u8(key, 0);
	return start;
}

/* Gives 0 where memory ran out. */
static uint64_t function_id(struct script_writer *writer, const struct script_frame *frame)
{
	struct buffer *key = &writer->key;

	buffer_clear(key);
	buffer_u8(key, (uint8_t)frame->language);

	size_t name = append_text(key, frame->function), file = append_text(key, frame->file);
	struct known_function *known = key->failed ? NULL
						   : table_intern(&writer->functions, key->data,
								  key->size, sizeof(*known), NULL);
	if (!known)
		return 0;
	if (!known->id)
		known->id = ++writer->last_id;
	if (known->defined <= writer->forgotten)
		script_function_append(&writer->definitions,
				       &(struct script_function){ known->id, frame->language,
								  (char *)key->data + name,
								  (char *)key->data + file });
	known->defined = writer->forgotten + 1;
	return known->id;
}

static struct error *append_frames(struct script_writer *writer,
				   const struct runtime_sample *sample,
				   const struct script_stack *stack)
{
	for (size_t i = 0; i < stack->depth; i++) {
		const struct script_frame *frame = &stack->frames[i];
		struct stored_frame stored = { function_id(writer, frame), frame->line,
					       frame->native_index, frame->stands_in };

		if (!stored.function_id)
			return error_no_memory();
		stored_frame_append(&writer->section, &stored);
		if (writer->definitions.size > FULL_NOTE_SIZE)
			TRY(pass_definitions(writer, sample));
	}
	return buffer_check(&writer->section);
}

struct error *script_writer_store(struct script_writer *writer, const struct runtime_sample *sample,
				  struct buffer *sections)
{
	struct buffer *section = &writer->section;

	if (table_count(&writer->functions) > MAX_FUNCTIONS)
		table_release(&writer->functions);
	if (sample->script->depth) {
		buffer_clear(section);
		TRY(append_frames(writer, sample, sample->script));
		section_append(sections, SECTION_SCRIPT_FRAMES, section->data, section->size);
	}
	if (sample->holder_tid || sample->holder_script->depth) {
		buffer_clear(section);
		buffer_varint(section, sample->holder_tid);
		TRY(append_frames(writer, sample, sample->holder_script));
		section_append(sections, SECTION_GIL_HOLDER, section->data, section->size);
	}
	return pass_definitions(writer, sample);
}

void script_writer_forget(struct script_writer *writer)
{
	writer->forgotten++;
}

void script_writer_release(struct script_writer *writer)
{
	table_release(&writer->functions);
	buffer_release(&writer->key);
	buffer_release(&writer->definitions);
	buffer_release(&writer->section);
	buffer_release(&writer->scratch);
}
