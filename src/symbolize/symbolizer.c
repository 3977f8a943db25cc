#include "symbolize/symbolizer.h"

#include "base/io.h"
#include "objfile/demangle.h"
#include "objfile/kallsyms.h"
#include "objfile/load_budget.h"
#include "objfile/perf_map.h"
#include "perfdata/offcpu.h"
#include "symbolize/file_names.h"
#include "symbolize/stored_names.h"

struct file_slot {
	enum load_state state;
	uint32_t pid;		/* of a process that mapped it, in whose root it may be found */
	enum name_detail known; /* when it was tried: names is NULL unless it has more */
	struct file_names *names;
};

/* The JIT code of one image of a process. */
struct jit_image {
	uint32_t pid;
	bool map_sought;
	struct perf_map map;
	struct jit_image *parent; /* whose code a fork inherited */
};

struct symbolizer {
	struct locator *locator;
	struct machine *machine;
	struct symbolizer_options options;
	ARRAY(struct file_slot) files; /* by the file's index */
	struct load_budget budget;
	struct stored_names stored;
	struct table jit_images;
	bool maps_are_notes; /* it is one of our recordings, so /tmp has nothing to add */

	const struct file *kernel;
	bool kallsyms_sought;
	struct kallsyms *kallsyms;
	uint64_t kernel_shift; /* from the recorded addresses to those of kallsyms */

	struct buffer text; /* of the last answer */
};

struct error *symbolizer_new(struct locator *locator, struct machine *machine,
			     const struct symbolizer_options *options, struct symbolizer **out)
{
	struct symbolizer *symbolizer = calloc(1, sizeof(*symbolizer));

	if (!symbolizer)
		return error_no_memory();
	symbolizer->locator = locator;
	symbolizer->machine = machine;
	symbolizer->options = *options;
	*out = symbolizer;
	return NULL;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	ARRAY_FOR_EACH(slot, symbolizer->files)
		file_names_free(slot->names);
	free(symbolizer->files.items);
	TABLE_FOR_EACH(struct jit_image, image, &symbolizer->jit_images)
		perf_map_release(&image->map);
	table_release(&symbolizer->jit_images);
	stored_names_release(&symbolizer->stored);
	kallsyms_free(symbolizer->kallsyms);
	buffer_release(&symbolizer->text);
	free(symbolizer);
}

/* These two give NULL where memory ran out. */
static struct file_slot *intern_slot(struct symbolizer *symbolizer, const struct file *file)
{
	while (symbolizer->files.count <= file->index)
		if (!ARRAY_PUSH(symbolizer->files, (struct file_slot){ 0 }))
			return NULL;
	return &symbolizer->files.items[file->index];
}

static struct jit_image *intern_image(struct symbolizer *symbolizer, const struct process *process)
{
	struct jit_image *image = table_intern(&symbolizer->jit_images, &process->image,
					       sizeof(process->image), sizeof(*image), NULL);

	if (image)
		image->pid = process->pid;
	return image;
}

static struct jit_image *find_image(const struct symbolizer *symbolizer, uint64_t image)
{
	return table_find(&symbolizer->jit_images, &image, sizeof(image));
}

static struct error *on_note(struct symbolizer *symbolizer, const struct note *note)
{
	symbolizer->maps_are_notes |= note->kind == NOTE_BEGIN || note->kind == NOTE_JIT_MAP;
	if (note->kind == NOTE_NAMES)
		return stored_names_add(&symbolizer->stored, note->fields);
	if (note->kind != NOTE_JIT_MAP)
		return NULL;

	struct process *process = machine_find_process(symbolizer->machine, note->jit_map.pid);
	if (!process)
		return NULL;

	struct jit_image *image = intern_image(symbolizer, process);
	return image ? perf_map_add(&image->map, note->jit_map.lines) : error_no_memory();
}

static struct error *on_fork(struct symbolizer *symbolizer, const struct record *rec)
{
	struct task_fields task;
	TRY(task_parse(rec, &task));

	const struct process *parent = machine_find_process(symbolizer->machine, task.parent_pid);
	const struct process *child = machine_find_process(symbolizer->machine, task.pid);
	struct jit_image *inherited = parent ? find_image(symbolizer, parent->image) : NULL;
	if (!inherited || !child || child->image <= parent->image || task.pid != task.tid ||
	    task.made_up)
		return NULL;

	struct jit_image *image = intern_image(symbolizer, child);
	if (!image)
		return error_no_memory();
	image->parent = inherited;
	return NULL;
}

static struct error *on_kernel_mmap(struct symbolizer *symbolizer, const struct record *rec)
{
	struct mmap_fields mmap;
	struct file *file;

	TRY(mmap_parse(rec, &mmap));
	if (file_kind_of(&mmap) != FILE_KERNEL)
		return NULL;
	TRY(machine_intern_file(symbolizer->machine, &mmap, &file));
	symbolizer->kernel = file;
	return NULL;
}

struct error *symbolizer_update(struct symbolizer *symbolizer, const struct record *rec)
{
	struct note note;

	if (rec->type == PERF_RECORD_FORK && table_count(&symbolizer->jit_images))
		return on_fork(symbolizer, rec);
	if ((rec->type == PERF_RECORD_MMAP || rec->type == PERF_RECORD_MMAP2) &&
	    record_cpumode(rec) == PERF_RECORD_MISC_KERNEL && !symbolizer->kernel)
		return on_kernel_mmap(symbolizer, rec);
	return note_parse(rec, &note) ? on_note(symbolizer, &note) : NULL;
}

struct location symbolizer_locate(struct symbolizer *symbolizer, struct process *process,
				  unsigned cpumode, uint64_t address)
{
	const struct mapping *mapping =
		machine_find_mapping(symbolizer->machine, process, cpumode, address);
	const struct file *file = mapping ? mapping->file : NULL;

	if (cpumode == PERF_RECORD_MISC_KERNEL) {
		if (file && file->kind == FILE_KERNEL && !symbolizer->kernel)
			symbolizer->kernel = file;
		/* kallsyms also lists code that has no mapping, such as BPF programs. */
		return (struct location){ file ? file : symbolizer->kernel, address, 0 };
	}
	if (!file || cpumode_is_kernel(cpumode))
		return (struct location){ file, address, 0 };
	if (file->kind == FILE_ANONYMOUS) {
		bool known = process && intern_image(symbolizer, process);

		return (struct location){ file, address, known ? process->image : 0 };
	}

	struct file_slot *slot = intern_slot(symbolizer, file);
	if (slot && process)
		slot->pid = process->pid;
	return (struct location){ file, address - mapping->start + mapping->file_offset, 0 };
}

static void load_kallsyms(struct symbolizer *symbolizer)
{
	const struct file *kernel = symbolizer->kernel;
	AUTO(error_free)
	struct error *err =
		locator_load_kallsyms(symbolizer->locator, kernel, &symbolizer->kallsyms);

	symbolizer->kallsyms_sought = true;
	errno = err ? err->os_code : 0;
	if (err || !kernel->reference_symbol[0] || !kernel->code_offset)
		return;

	/* The kernel is at another address after each boot. */
	uint64_t reference = kallsyms_address(symbolizer->kallsyms, kernel->reference_symbol);
	if (reference)
		symbolizer->kernel_shift = reference - kernel->code_offset;
}

static const char *kernel_name(struct symbolizer *symbolizer, const struct location *location)
{
	if (!symbolizer->kallsyms_sought && symbolizer->kernel)
		load_kallsyms(symbolizer);
	if (!symbolizer->kallsyms)
		return NULL;

	uint64_t address = location->offset + symbolizer->kernel_shift;
	/* Modules do not move with the kernel, so the list of another boot cannot name them. */
	if (symbolizer->kernel_shift && (location->file->kind != FILE_KERNEL ||
					 kallsyms_module(symbolizer->kallsyms, address)[0]))
		return NULL;
	return kallsyms_name(symbolizer->kallsyms, address);
}

/* As perf does, for its recordings. */
static struct error *read_map_file(struct symbolizer *symbolizer, struct jit_image *image)
{
	AUTO_BUFFER struct buffer lines = { 0 };
	AUTO_CLOSE int fd = -1;
	AUTO(error_free)
	struct error *absent = locator_open_in_root(symbolizer->locator, image->pid,
						    perf_map_path(image->pid).text, &fd)
				       ?: read_to_end(fd, PERF_MAP_MAX_SIZE, &lines);

	image->map_sought = true;
	return absent ? NULL : perf_map_add(&image->map, (struct span){ lines.data, lines.size });
}

static struct error *jit_name(struct symbolizer *symbolizer, const struct location *location,
			      const char **out)
{
	struct jit_image *image = find_image(symbolizer, location->image);

	for (*out = NULL; image && !*out; image = image->parent) {
		if (!symbolizer->maps_are_notes && !image->map_sought)
			TRY(read_map_file(symbolizer, image));
		*out = perf_map_find(&image->map, location->offset);
	}
	return NULL;
}

static struct error *load_file(struct symbolizer *symbolizer, const struct file *file,
			       struct file_slot *slot)
{
	struct elf_source source = { symbolizer->locator,
				     machine_find_process(symbolizer->machine, slot->pid), file };

	if (load_budget_renew(&symbolizer->budget)) {
		ARRAY_FOR_EACH(other, symbolizer->files) {
			if (other->names)
				other->state = LOAD_DROPPED;
			file_names_free(TAKE(other->names));
		}
	}
	TRY(file_names_load(&source, symbolizer->options.effort, slot->known, &slot->names));
	load_budget_spend(&symbolizer->budget, &slot->state, file_names_size(slot->names));
	return NULL;
}

/* Leaves *out as it is where the file has no more detail. */
static struct error *names_in_file(struct symbolizer *symbolizer, const struct location *location,
				   struct code_names *out)
{
	struct file_slot *slot = intern_slot(symbolizer, location->file);

	if (!slot)
		return error_no_memory();
	if (slot->state != LOAD_TRIED || (!slot->names && out->traits.detail < slot->known)) {
		slot->known = out->traits.detail;
		TRY(load_file(symbolizer, location->file, slot));
	}
	return slot->names ? file_names_find(slot->names, location->offset, out) : NULL;
}

static struct error *names_in_kernel(struct symbolizer *symbolizer, const struct location *location,
				     struct code_names *out)
{
	const char *symbol = kernel_name(symbolizer, location);

	out->traits.detail = symbolizer->kallsyms ? DETAIL_SYMBOLS : DETAIL_NONE;
	out->count = symbol != NULL;
	buffer_clear(&symbolizer->text);
	demangle_append(&symbolizer->text, symbol ?: "");
	out->frames[0] = (struct source_frame){ .function = buffer_string(&symbolizer->text) };
	return buffer_check(&symbolizer->text);
}

struct error *symbolizer_find(struct symbolizer *symbolizer, const struct location *location,
			      struct code_names *out)
{
	const struct file *file = location->file;

	out->traits = (struct file_traits){ 0 };
	out->frames[0] = (struct source_frame){ 0 };
	out->count = 0;
	if (!file)
		return NULL;
	if (file->kind == FILE_ANONYMOUS && file->cpumode != PERF_RECORD_MISC_KERNEL) {
		TRY(jit_name(symbolizer, location, &out->frames[0].function));
		out->count = out->frames[0].function != NULL;
		return NULL;
	}

	stored_names_find(&symbolizer->stored, location, out);
	if (symbolizer->options.effort == EFFORT_NONE ||
	    file->cpumode == PERF_RECORD_MISC_GUEST_KERNEL)
		return NULL;
	errno = 0;
	if (file->cpumode != PERF_RECORD_MISC_KERNEL)
		TRY(names_in_file(symbolizer, location, out));
	else if (out->traits.detail == DETAIL_NONE)
		TRY(names_in_kernel(symbolizer, location, out));
	return elf_check_memory();
}
