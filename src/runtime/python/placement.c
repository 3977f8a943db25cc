#include "runtime/python/placement.h"

#include "base/text.h"

#define MAX_LOCATIONS (1 << 16)

/* From 3.10, each call leaves a record among its variables. */
static size_t frame_around(const struct unwound_stack *native, size_t from, uint64_t address)
{
	for (size_t i = from; i + 1 < native->depth; i++)
		if (native->stack_pointers[i] && native->stack_pointers[i] <= address &&
		    address < native->stack_pointers[i + 1])
			return i;
	return native->depth;
}

static struct error *is_in_loop(struct python_placement *placement,
				const struct runtime_sample *sample, size_t index, bool *out)
{
	struct code_names names = { 0 };
	bool added;

	if (!placement->symbolizer)
		TRY(symbolizer_new(placement->context->locator, placement->context->machine,
				   &(struct symbolizer_options){ .effort = EFFORT_SYMBOLS },
				   &placement->symbolizer));
	if (table_count(&placement->in_loop) > MAX_LOCATIONS)
		table_release(&placement->in_loop);

	struct location location = symbolizer_locate(placement->symbolizer, sample->input.process,
						     PERF_RECORD_MISC_USER,
						     sample->native->frames[index] - (index > 0));
	bool *known = table_intern(&placement->in_loop, &location, sizeof(location), sizeof(*known),
				   &added);
	if (!known)
		return error_no_memory();
	if (added && location.file && !location.image)
		TRY(symbolizer_find(placement->symbolizer, &location, &names));
	if (names.count)
		*known = starts_with(names.frames[names.count - 1].function,
				     "_PyEval_EvalFrameDefault");
	*out = *known;
	return NULL;
}

/* Before that, the calls can only be counted. Every build exports the loop's name. */
static struct error *next_loop(struct python_placement *placement,
			       const struct runtime_sample *sample, size_t from, size_t *out)
{
	for (*out = from; *out < sample->native->depth; ++*out) {
		bool found = false;

		TRY(is_in_loop(placement, sample, *out, &found));
		if (found)
			break;
	}
	return NULL;
}

struct error *python_place_frames(struct python_placement *placement,
				  const struct runtime_sample *sample,
				  const struct wire_python_stack *stack, uint32_t *indices)
{
	const struct unwound_stack *native = sample->native;
	size_t placed = 0, from = 0;

	for (size_t i = 0; i < stack->depth; i++) {
		const struct wire_python_frame *frame = &stack->frames[i];
		size_t index =
			frame->c_stack ? frame_around(native, from, frame->c_stack) : native->depth;

		if (!frame->is_entry && i + 1 < stack->depth)
			continue;
		if (index == native->depth)
			TRY(next_loop(placement, sample, from, &index));
		while (placed <= i)
			indices[placed++] = (uint32_t)index;
		from = MIN(index + 1, native->depth);
	}
	return NULL;
}

struct error *python_is_in_loop(struct python_placement *placement,
				const struct runtime_sample *sample, bool *out)
{
	size_t index;

	TRY(next_loop(placement, sample, 0, &index));
	*out = index < sample->native->depth;
	return NULL;
}

void python_placement_release(struct python_placement *placement)
{
	symbolizer_free(placement->symbolizer);
	table_release(&placement->in_loop);
}
