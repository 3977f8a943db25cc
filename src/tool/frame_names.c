#include "tool/frame_names.h"

#include <elfutils/libdw.h>
#include <limits.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "symbolize/chain_walk.h"
#include "symbolize/stored_names.h"
#include "symbolize/symbolizer.h"

#define RECENT_CHAINS 4096
/* Past this it forgets what it has written, and writes again what is still needed. */
#define MAX_REMEMBERED (1 << 17)
#define MAX_TEXT_SIZE (2 * PATH_MAX)
/* Leaves room in a record for one more entry. */
#define FULL_NOTE_SIZE 48000

struct frame_names {
	struct tool tool;
	struct machine *machine;
	struct symbolizer *symbolizer;
	const struct event *event;
	struct table texts, files; /* to their numbers */
	struct table places;
	uint64_t last_number;
	struct buffer fields;
	uint64_t epoch; /* changes whenever any process's address may need a new name */
	/* Most samples repeat a recent callchain, and cost one hash. */
	uint64_t recent[RECENT_CHAINS];
};

/* A note with no time stays ahead of all that follows it, in a reader that sorts. */
static struct error *pass_names(struct frame_names *self)
{
	if (!self->fields.size)
		return buffer_check(&self->fields);
	return pass_note_fields(self->tool.delegate, self->event, NOTE_NAMES, 0, &self->fields);
}

static struct error *add_entry(struct frame_names *self, const struct names_entry *entry)
{
	names_entry_append(&self->fields, entry);
	return self->fields.size < FULL_NOTE_SIZE ? NULL : pass_names(self);
}

/* Gives the entry the number of its key, and adds it if that is new. */
static struct error *define(struct frame_names *self, struct table *numbers, const void *key,
			    size_t key_size, struct names_entry *entry)
{
	bool added;
	uint64_t *number = table_intern(numbers, key, key_size, sizeof(*number), &added);

	if (!number)
		return error_no_memory();
	if (added)
		*number = ++self->last_number;
	entry->number = *number;
	return added ? add_entry(self, entry) : NULL;
}

static struct error *define_text(struct frame_names *self, const char *text, uint64_t *number)
{
	char cut[MAX_TEXT_SIZE];
	struct names_entry entry = { .kind = NAMES_TEXT, .text = cut };

	if (text) {
		snprintf(cut, sizeof(cut), "%s", text);
		TRY(define(self, &self->texts, cut, strlen(cut), &entry));
	}
	*number = entry.number;
	return NULL;
}

static struct error *define_file(struct frame_names *self, const struct file *file,
				 struct file_traits traits, uint64_t *number)
{
	struct names_entry entry = { .kind = NAMES_FILE,
				     .file = { stored_kind_of(file), file->path, file->inode,
					       file->id, traits.detail, traits.is_static } };

	TRY(define(self, &self->files, &file->index, sizeof(file->index), &entry));
	*number = entry.number;
	return NULL;
}

static struct error *add_place(struct frame_names *self, const struct location *location)
{
	struct names_entry entry = { .kind = NAMES_PLACE, .place.offset = location->offset };
	struct code_names names;
	/* The recording matters more, and its reader may still find the file. */
	AUTO(error_free) struct error *err = symbolizer_find(self->symbolizer, location, &names);

	if (err || names.traits.detail == DETAIL_NONE)
		return NULL;
	TRY(define_file(self, location->file, names.traits, &entry.number));
	entry.place.count = names.count;
	for (size_t i = 0; i < names.count; i++) {
		struct names_frame *frame = &entry.place.frames[i];

		TRY(define_text(self, names.frames[i].function, &frame->function));
		TRY(define_text(self, names.frames[i].file, &frame->source));
		frame->line = names.frames[i].line;
		frame->language = names.frames[i].language;
		frame->standard = names.frames[i].standard;
	}
	return add_entry(self, &entry);
}

static void forget(struct frame_names *self)
{
	table_release(&self->texts);
	table_release(&self->files);
	table_release(&self->places);
	self->epoch++;
}

static struct error *name_chain(struct frame_names *self, struct chain_walk *walk,
				struct process *process)
{
	if (table_count(&self->places) > MAX_REMEMBERED)
		forget(self);
	while (chain_walk_next(walk)) {
		struct location location =
			symbolizer_locate(self->symbolizer, process, walk->cpumode, walk->address);
		bool added;

		/* The names of generated code have notes of their own. */
		if (!location.file || location.file->kind == FILE_ANONYMOUS)
			continue;
		if (!table_intern(&self->places, &location, sizeof(location), 0, &added))
			return error_no_memory();
		if (added)
			TRY(add_place(self, &location));
	}
	return pass_names(self);
}

static struct error *on_sample(struct frame_names *self, const struct record *rec)
{
	struct sample sample;
	TRY(sample_parse(rec, &sample));

	struct process *process = machine_find_process(self->machine, sample.who.pid);
	const uint64_t context[] = { self->epoch, process ? process->image : 0,
				     process ? process->mappings_made : 0, sample.ip };
	uint64_t hash = XXH3_64bits(context, sizeof(context)) ^
			XXH3_64bits(sample.callchain.data, sample.callchain.size);

	if (TAKE_LEAVING(self->recent[hash % RECENT_CHAINS], hash) == hash)
		return NULL;
	self->event = rec->event;
	return name_chain(self,
			  &(struct chain_walk){ .sample = &sample, .cpumode = record_cpumode(rec) },
			  process);
}

/*
 * A library that was loaded late gets its thread-local memory at the first use, and the dynamic
 * linker ends the program if there is none. Let that be before the command has started.
 */
static void claim_thread_storage(void)
{
	dwarf_errno();
	elf_errno();
}

static struct error *frame_names_record(struct tool *tool, const struct record *rec)
{
	struct frame_names *self = container_of(tool, struct frame_names, tool);

	if (rec->type == PERF_RECORD_SAMPLE && rec->event) {
		TRY(on_sample(self, rec));
	} else if (rec->type == PERF_RECORD_MMAP || rec->type == PERF_RECORD_MMAP2) {
		self->epoch += record_cpumode(rec) != PERF_RECORD_MISC_USER;
		TRY(symbolizer_update(self->symbolizer, rec));
	} else if (rec->type == RECORD_FORGET) {
		forget(self);
	} else if (rec->type == RECORD_ATTR) {
		claim_thread_storage();
	}
	return tool_pass(tool, rec);
}

static void frame_names_destroy(struct tool *tool)
{
	struct frame_names *self = container_of(tool, struct frame_names, tool);

	tool_destroy(tool->delegate);
	forget(self);
	symbolizer_free(self->symbolizer);
	buffer_release(&self->fields);
	free(self);
}

struct error *frame_names_tool_push(struct tool **chain, struct machine *machine,
				    struct locator *locator)
{
	AUTO_FREE struct frame_names *self = calloc(1, sizeof(*self));

	if (!self)
		return error_no_memory();
	self->tool = (struct tool){ frame_names_record, tool_finish_delegate, frame_names_destroy,
				    NULL };
	self->machine = machine;
	TRY(symbolizer_new(locator, machine, &(struct symbolizer_options){ 0 }, &self->symbolizer));
	tool_push(chain, &TAKE(self)->tool);
	return NULL;
}
