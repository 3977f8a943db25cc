#include "profile/build/resolver.h"

#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/text.h"
#include "profile/build/test_names.h"
#include "profile/runtime.h"
#include "profile/site.h"
#include "profile/store.h"
#include "runtime/script_reader.h"
#include "symbolize/chain_walk.h"
#include "symbolize/symbolizer.h"

#define RECENT_CHAINS (1 << 15)
#define MAX_PLACES (1 << 18)
/* How far from the system call a user frame still tells what kind of wait it is. */
#define CLUE_DEPTH 8

/* A native frame is a whole function, so the line that it has reached is kept beside it. */
struct call {
	const struct profile_frame *frame;
	const char *file;
	uint32_t line;
};

/* The calls at one address, innermost first. */
struct place {
	size_t count;
	struct clues clues;
	struct call calls[];
};

struct resolver {
	struct profile *profile;
	struct machine *machine;
	struct symbolizer *symbolizer;
	struct late_names *late_names;
	uint64_t epoch; /* changes whenever an address may mean something new */
	struct table places, jit_places;
	bool inlines;
	struct script_reader scripts;
	/* Of the stack at hand. All but its frames are leaf first. */
	ARRAY(struct call) user, kernel;
	ARRAY(const struct profile_frame *) frames;
	const struct script_stack *script;
	size_t script_placed;
	struct clues clues;
	/* Most samples repeat a recent callchain, and cost one hash. */
	struct recent_chain {
		uint64_t hash;
		const struct profile_stack *stack;
	} recent[RECENT_CHAINS];
};

struct error *resolver_new(const struct collector_setup *setup, struct resolver **out)
{
	AUTO_FREE struct resolver *resolver = calloc(1, sizeof(*resolver));

	if (!resolver)
		return error_no_memory();
	resolver->profile = setup->profile;
	resolver->machine = setup->machine;
	resolver->late_names = setup->late_names;
	resolver->inlines = setup->options->inlines;

	enum name_effort effort = setup->options->stored_names_only ? EFFORT_NONE
				  : resolver->inlines		    ? EFFORT_THOROUGH
								    : EFFORT_USUAL;
	TRY(symbolizer_new(setup->locator, setup->machine, &(struct symbolizer_options){ effort },
			   &resolver->symbolizer));
	*out = TAKE(resolver);
	return NULL;
}

void resolver_free(struct resolver *resolver)
{
	if (!resolver)
		return;
	symbolizer_free(resolver->symbolizer);
	table_release(&resolver->places);
	table_release(&resolver->jit_places);
	script_reader_release(&resolver->scripts);
	free(resolver->frames.items);
	free(resolver->user.items);
	free(resolver->kernel.items);
	free(resolver);
}

struct error *resolver_update(struct resolver *resolver, const struct record *rec)
{
	struct note note;

	if (rec->type == PERF_RECORD_MMAP || rec->type == PERF_RECORD_MMAP2) {
		resolver->epoch++;
	} else if (note_parse(rec, &note) && note.kind == NOTE_JIT_MAP) {
		resolver->epoch++;
		table_release(&resolver->jit_places);
	}
	TRY(script_reader_update(&resolver->scripts, rec));
	return symbolizer_update(resolver->symbolizer, rec);
}

struct error *resolver_finish(struct resolver *resolver)
{
	return resolver->late_names ? late_names_settle(resolver->late_names, resolver->symbolizer)
				    : NULL;
}

static const struct profile_frame *make_frame(struct profile *profile, struct profile_frame frame,
					      const char *source_file, enum code_owner owner)
{
	bool has_source = source_file && source_file[0];

	frame.name = store_string(profile, frame.name);
	frame.source_file = has_source ? store_string(profile, source_file) : NULL;
	frame.runtime = owner == CODE_OF_RUNTIME;
	frame.library = owner == CODE_OF_LIBRARY;
	return frame.name && (frame.source_file || !has_source) ? store_frame(profile, &frame)
								: NULL;
}

static enum code_owner owner_of(const struct location *location, bool kernel,
				const struct code_names *names, size_t index)
{
	if (kernel || !location->file)
		return CODE_OF_USER;
	if (location->file->kind == FILE_ANONYMOUS)
		return jit_owner_of(names->frames[index].function);
	return native_owner_of(&names->frames[index], location->file->path, names->traits);
}

/*
 * An inlined call is shown where it was asked for, and where it is the better site. One that is not
 * shown gives its line to the function that holds it, unless it is of a lesser owner.
 */
static struct error *add_calls(struct resolver *resolver, const struct location *location,
			       struct profile_frame model, const struct code_names *names,
			       struct place *out)
{
	size_t count = MAX(names->count, 1);
	enum code_owner holder = owner_of(location, model.kernel, names, count - 1);
	const struct source_frame *reached = NULL;

	for (size_t i = 0; i < count; i++) {
		const struct source_frame *frame = &names->frames[i];
		enum code_owner owner = owner_of(location, model.kernel, names, i);

		model.inlined = i + 1 < count;
		if (model.inlined && !resolver->inlines && frame->language != LANGUAGE_GO &&
		    owner <= holder) {
			if (!reached && owner == holder && frame->line)
				reached = frame;
			continue;
		}

		const struct source_frame *at = reached && !model.inlined ? reached : frame;
		struct call *call = &out->calls[out->count++];
		if (model.named) {
			model.name = frame->function;
			clues_add(&out->clues, clues_of_function(model.name, model.kernel));
		}
		model.line = resolver->profile->store->addresses ? frame->line : 0;
		call->frame = make_frame(resolver->profile, model, frame->file, owner);
		call->file = store_string(resolver->profile, at->file ?: "");
		call->line = at->line;
		if (!call->frame || !call->file)
			return error_no_memory();
	}
	return NULL;
}

static struct error *name_place(struct resolver *resolver, const struct location *location,
				bool kernel, bool caller, struct place *out)
{
	char unnamed[NAME_MAX + 32] = "[unknown]";
	struct profile_frame model = { .name = unnamed,
				       .offset = location->offset,
				       .kernel = kernel,
				       .jit = location->image != 0 };
	const struct file *file = location->file;
	struct code_names names;

	TRY(symbolizer_find(resolver->symbolizer, location, &names));
	if (!names.count && location->image && resolver->late_names) {
		TRY(late_names_ask(resolver->late_names, location, &names.frames[0].function));
		names.count = names.frames[0].function != NULL;
	}
	model.named = names.count;
	if (!model.named)
		names.frames[0] = (struct source_frame){ 0 };
	if (file && (model.named || file->kind != FILE_ANONYMOUS)) {
		model.file = store_file(resolver->profile, file->path, &file->id, kernel);
		if (!model.file)
			return error_no_memory();
	}
	if (!model.named && model.file && !kernel)
		snprintf(unnamed, sizeof(unnamed), "[%.255s+0x%" PRIx64 "]",
			 basename(model.file->path), location->offset + caller);
	return add_calls(resolver, location, model, &names, out);
}

static struct error *find_place(struct resolver *resolver, struct location location, bool kernel,
				bool caller, const struct place **out)
{
	struct {
		struct location location;
		uint64_t flags;
	} key = { location, (unsigned)(kernel | caller << 1) };
	struct table *places = location.image ? &resolver->jit_places : &resolver->places;

	if (!location.file)
		key.location = (struct location){ 0 };
	*out = table_find(places, &key, sizeof(key));
	if (*out)
		return NULL;

	AUTO_FREE struct place *named =
		calloc(1, sizeof(*named) + MAX_FRAMES_AT_ADDRESS * sizeof(struct call));
	if (!named)
		return error_no_memory();
	TRY(name_place(resolver, &key.location, kernel, caller, named));
	if (table_count(places) >= MAX_PLACES)
		table_release(places);

	size_t size = sizeof(*named) + named->count * sizeof(struct call);
	struct place *place = table_intern(places, &key, sizeof(key), size, NULL);
	if (!place)
		return error_no_memory();
	*out = memcpy(place, named, size);
	return NULL;
}

/* Adds the script frames that this user address runs, and says whether one takes its place. */
static struct error *add_script_frames(struct resolver *resolver, size_t native_index,
				       bool *replaced)
{
	const struct script_stack *script = resolver->script;

	for (; script && resolver->script_placed < script->depth; resolver->script_placed++) {
		const struct script_frame *frame = &script->frames[resolver->script_placed];
		if (frame->native_index > native_index)
			break;

		struct profile_frame model = { .name = frame->function,
					       .kind = FRAME_SCRIPT,
					       .line = frame->line,
					       .named = true };
		const struct profile_frame *stored =
			make_frame(resolver->profile, model, frame->file, frame->owner);
		if (!stored ||
		    !ARRAY_PUSH(resolver->user,
				(struct call){ stored, stored->source_file, frame->line }))
			return error_no_memory();
		/* Java's own locks park a thread just as an idle pool does. */
		if (resolver->script_placed < CLUE_DEPTH && starts_with(stored->name, "java."))
			resolver->clues.marks |=
				clues_of_function(stored->name, false).marks & MARK_LOCK;
		*replaced |= frame->stands_in;
	}
	return NULL;
}

static struct error *add_address(struct resolver *resolver, struct process *process,
				 const struct chain_walk *walk)
{
	bool kernel = cpumode_is_kernel(walk->cpumode), replaced = false;
	const struct place *place;

	if (!kernel)
		TRY(add_script_frames(resolver, walk->depth - 1, &replaced));
	if (replaced)
		return NULL;
	TRY(find_place(
		resolver,
		symbolizer_locate(resolver->symbolizer, process, walk->cpumode, walk->address),
		kernel, walk->caller, &place));
	if (kernel || walk->depth <= CLUE_DEPTH)
		clues_add(&resolver->clues, place->clues);
	for (size_t i = 0; i < place->count; i++)
		if (!(kernel ? ARRAY_PUSH(resolver->kernel, place->calls[i])
			     : ARRAY_PUSH(resolver->user, place->calls[i])))
			return error_no_memory();
	return NULL;
}

static void begin_stack(struct resolver *resolver, struct span script)
{
	resolver->user.count = resolver->kernel.count = resolver->script_placed = 0;
	resolver->clues = (struct clues){ 0 };
	resolver->script = script.size ? script_reader_stack(&resolver->scripts, script) : NULL;
}

static struct error *choose_site(struct resolver *resolver, struct profile_stack *stack)
{
	size_t index = stack_site_index(stack);
	if (index == NO_SITE)
		return NULL;

	const struct call *call = &resolver->user.items[stack->user_depth - 1 - index];
	char source[NAME_MAX + 16];

	stack->site = call->frame;
	/* Only some readers have the C library's lines, and all must give one answer. */
	if (!call->file || !call->line ||
	    (call->frame->runtime && call->frame->kind == FRAME_NATIVE))
		return NULL;
	snprintf(source, sizeof(source), "%.255s:%" PRIu32, basename(call->file), call->line);
	stack->source = store_string(resolver->profile, source);
	return stack->source ? NULL : error_no_memory();
}

/* Joins the user and kernel frames, root first. */
static struct error *end_stack(struct resolver *resolver, bool cut,
			       const struct profile_stack **out)
{
	struct profile *profile = resolver->profile;

	TRY(add_script_frames(resolver, SIZE_MAX, &(bool){ false }));
	if (cut) {
		struct call root = { .frame = make_frame(profile,
							 (struct profile_frame){ .name = "[cut]" },
							 NULL, CODE_OF_USER) };

		if (!root.frame || !ARRAY_PUSH(resolver->user, root))
			return error_no_memory();
	}

	size_t depth = resolver->user.count + resolver->kernel.count;
	if (!ARRAY_RESERVE(resolver->frames, depth + 1))
		return error_no_memory();

	const struct profile_frame **frames = resolver->frames.items + depth;
	ARRAY_FOR_EACH(call, resolver->kernel)
		*--frames = call->frame;
	ARRAY_FOR_EACH(call, resolver->user)
		*--frames = call->frame;

	struct profile_stack stack = { .depth = depth,
				       .user_depth = resolver->user.count,
				       .cut = cut,
				       .clues = resolver->clues,
				       .frames = frames };
	TRY(choose_site(resolver, &stack));
	TRY(stack_find_test(profile, &stack));
	*out = store_stack(profile, &stack);
	return *out ? NULL : error_no_memory();
}

static bool is_cut(const struct sample *sample)
{
	size_t depth = sample_depth(sample);

	return depth && sample_frame(sample, depth - 1) == PERF_CONTEXT_USER;
}

struct error *resolver_stack(struct resolver *resolver, const struct sample *sample,
			     unsigned cpumode, const struct profile_stack **out)
{
	struct process *process = machine_find_process(resolver->machine, sample->who.pid);
	struct span script = table_count(&resolver->scripts.functions) ? script_frames_of(sample)
								       : (struct span){ 0 };
	const uint64_t context[] = { resolver->epoch, process ? process->image : 0, sample->ip,
				     cpumode, XXH3_64bits(script.data, script.size) };
	uint64_t hash = XXH3_64bits(context, sizeof(context)) ^
			XXH3_64bits(sample->callchain.data, sample->callchain.size);
	struct recent_chain *recent = &resolver->recent[hash % RECENT_CHAINS];

	if (recent->hash != hash || !recent->stack) {
		struct chain_walk walk = { .sample = sample, .cpumode = cpumode };

		begin_stack(resolver, script);
		while (chain_walk_next(&walk))
			TRY(add_address(resolver, process, &walk));
		TRY(end_stack(resolver, is_cut(sample), &recent->stack));
		recent->hash = hash;
	}
	*out = recent->stack;
	return NULL;
}

struct error *resolver_script_stack(struct resolver *resolver, struct span frames,
				    const struct profile_stack **out)
{
	begin_stack(resolver, frames);
	return end_stack(resolver, false, out);
}
