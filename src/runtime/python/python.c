#include "runtime/python/python.h"

#include <python_layouts.h>

#include "runtime/python/codes.h"
#include "runtime/python/lines.h"
#include "runtime/python/paths.h"
#include "runtime/python/placement.h"

#define NEAR_ROOT 8

struct interpreter {
	struct python_release release;
	bool was_read, warned;
};

struct python {
	struct runtime_context context;
	struct python_codes codes;
	struct python_placement placement;
	struct table interpreters; /* by release */
	struct wire_python_stack stack;
	uint32_t indices[WIRE_PYTHON_MAX_FRAMES];
};

static struct error *python_create(const struct runtime_context *context, void **self)
{
	struct python *python = calloc(1, sizeof(*python));

	if (!python)
		return error_no_memory();
	python->context = *context;
	python->placement.context = &python->context;
	*self = python;
	return NULL;
}

static void python_destroy(void *self)
{
	struct python *python = self;

	python_codes_release(&python->codes);
	python_placement_release(&python->placement);
	table_release(&python->interpreters);
	free(python);
}

static struct error *python_update(void *self, const struct record *rec)
{
	struct python *python = self;

	if (rec->type != RECORD_CAPTURED || rec->misc != WIRE_PYTHON_CODES)
		return NULL;
	return python_codes_add(&python->codes, (struct span){ rec->data, rec->size }, rec->time);
}

static bool layout_is_of(const struct python_layout *layout, const struct python_release *release)
{
	return release->major == 3 && release->minor >= layout->first_minor &&
	       release->minor <= layout->last_minor;
}

static bool release_is_known(const struct python_release *release)
{
	for (size_t i = 0; i < PYTHON_LAYOUTS; i++)
		if (layout_is_of(&python_layouts[i], release))
			return true;
	return false;
}

/* Its file is next to the root of any of its stacks. Gives NULL where no name says so. */
static struct error *find_interpreter(struct python *python, const struct runtime_sample *sample,
				      struct interpreter **out)
{
	const struct unwound_stack *native = sample->native;

	*out = NULL;
	for (size_t i = native->depth; i > 0 && i + NEAR_ROOT > native->depth && !*out; i--) {
		const struct mapping *mapping =
			machine_find_mapping(python->context.machine, sample->input.process,
					     PERF_RECORD_MISC_USER, native->frames[i - 1]);
		struct python_release release;

		if (!mapping || !python_release_of(mapping->file->path, &release))
			continue;
		*out = table_intern(&python->interpreters, &release, sizeof(release), sizeof(**out),
				    NULL);
		if (!*out)
			return error_no_memory();
		(*out)->release = release;
	}
	return NULL;
}

/* Says once that a release is unknown, or that its build hides the code that it runs. */
static struct error *warn_if_unreadable(struct python *python, const struct runtime_sample *sample,
					struct interpreter *interpreter)
{
	if (interpreter->was_read || interpreter->warned)
		return NULL;
	if (!release_is_known(&interpreter->release))
		interpreter->warned = true;
	else if (sample->wait && sample->wait->state == WAIT_SLEEP &&
		 !(sample->wait->flags & WAIT_CLIPPED_END))
		TRY(python_is_in_loop(&python->placement, sample, &interpreter->warned));
	if (interpreter->warned)
		log_warning(
			python->context.log,
			"cannot read the frames of this Python %u.%u, so its stacks are native only; "
			"release builds of CPython 3.%u to 3.%u can be read",
			interpreter->release.major, interpreter->release.minor,
			python_layouts[0].first_minor,
			python_layouts[PYTHON_LAYOUTS - 1].last_minor);
	return NULL;
}

static bool take_stack(struct cursor *section, struct wire_python_stack *stack)
{
	size_t head = offsetof(struct wire_python_stack, frames);

	if (section->size < head || section->size > sizeof(*stack))
		return false;
	memcpy(stack, section->data, section->size);
	return stack->layout < PYTHON_LAYOUTS && stack->depth <= WIRE_PYTHON_MAX_FRAMES &&
	       section->size ==
		       head + ((size_t)stack->depth + stack->holder_depth) * sizeof(*stack->frames);
}

static void add_frame(const struct python *python, const struct wire_python_frame *frame,
		      uint32_t native_index, struct script_stack *out)
{
	const struct python_code *code = python_codes_find(&python->codes, frame->code);
	struct script_frame named = { .language = SCRIPT_PYTHON,
				      .function = code && *code->name ? code->name : "[unknown]",
				      .file = code ? code->file : "",
				      .native_index = native_index };

	if (code)
		named.line = python_line_at(python_layouts[python->stack.layout].first_minor, code,
					    frame->instruction);
	if (frame->code)
		script_stack_add(out, named);
}

static struct error *python_add_frames(void *self, struct runtime_sample *sample)
{
	struct python *python = self;
	const struct wire_python_stack *stack = &python->stack;
	struct interpreter *interpreter;
	struct cursor section;
	bool captured = section_find(sample->sections, SECTION_CAPTURED_PYTHON, &section) &&
			take_stack(&section, &python->stack);

	TRY(find_interpreter(python, sample, &interpreter));
	/* A later release could pass the walk's checks, and yet mean something else by a field. */
	if (interpreter &&
	    (!captured || !layout_is_of(&python_layouts[stack->layout], &interpreter->release)))
		return warn_if_unreadable(python, sample, interpreter);
	if (!captured)
		return NULL;
	if (interpreter)
		interpreter->was_read = true;

	TRY(python_place_frames(&python->placement, sample, stack, python->indices));
	for (size_t i = 0; i < stack->depth; i++)
		add_frame(python, &stack->frames[i], python->indices[i], sample->script);
	if (stack->cut && stack->depth)
		script_stack_add(
			sample->script,
			(struct script_frame){ .language = SCRIPT_PYTHON,
					       .function = "[more frames]",
					       .file = "",
					       .native_index = python->indices[stack->depth - 1] });
	sample->holder_tid = stack->holder_tid;
	for (size_t i = 0; i < stack->holder_depth; i++)
		add_frame(python, &stack->frames[stack->depth + i], 0, sample->holder_script);
	return NULL;
}

const struct runtime python_runtime = {
	.language = SCRIPT_PYTHON,
	.create = python_create,
	.destroy = python_destroy,
	.update = python_update,
	.add_frames = python_add_frames,
	.owner_of = python_owner_of,
	.is_interpreter = python_is_interpreter,
};
