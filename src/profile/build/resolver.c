#include "profile/build/resolver.h"

#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "profile/runtime.h"
#include "profile/store.h"
#include "symbolize/symbolizer.h"

#define RECENT_CHAINS (1 << 15)
#define MAX_PLACES (1 << 18)
#define BRIEF_MAX_PLACES (1 << 14)
/* How far from the system call a user frame still tells what kind of wait it is. */
#define CLUE_DEPTH 8
#define BRIEF_USER_DEPTH 12

/* The frames at one address, innermost first. */
struct place {
	size_t count;
	struct clues clues;
	const struct profile_frame *frames[];
};

struct resolver {
	struct profile *profile;
	struct machine *machine;
	struct symbolizer *symbolizer;
	struct late_names *late_names;
	uint64_t epoch; /* changes whenever an address may mean something new */
	struct table places, jit_places;
	ARRAY(const struct profile_frame *) user, kernel; /* of the stack at hand, leaf first */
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
	TRY(symbolizer_new(setup->locator, setup->machine,
			   &(struct symbolizer_options){ .inlines = setup->options->inlines },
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
	return symbolizer_update(resolver->symbolizer, rec);
}

struct error *resolver_finish(struct resolver *resolver)
{
	return resolver->late_names ? late_names_settle(resolver->late_names, resolver->symbolizer)
				    : NULL;
}

/* function may be NULL. */
static const struct profile_frame *make_frame(struct profile *profile, struct profile_frame frame,
					      const char *function, bool caller)
{
	char unnamed[NAME_MAX + 32] = "[unknown]";

	if (!function && frame.file && !frame.kernel)
		snprintf(unnamed, sizeof(unnamed), "[%.255s+0x%" PRIx64 "]",
			 basename(frame.file->path), frame.offset + caller);
	frame.name = store_string(profile, function ?: unnamed);
	frame.named = function != NULL;
	frame.runtime =
		!frame.kernel && is_runtime_code(function, frame.file ? frame.file->path : NULL);
	return frame.name ? store_frame(profile, &frame) : NULL;
}

static struct error *name_place(struct resolver *resolver, const struct location *location,
				bool kernel, bool caller, struct place *out)
{
	struct profile_frame frame = { .offset = location->offset,
				       .kernel = kernel,
				       .jit = location->image != 0 };
	const struct file *file = location->file;
	const char *names[SYMBOLIZER_MAX_INLINES];
	size_t count = 0;

	if (file)
		TRY(symbolizer_names(resolver->symbolizer, location, names, &count));
	if (!count && location->image && resolver->late_names) {
		TRY(late_names_ask(resolver->late_names, location, &names[0]));
		count = names[0] != NULL;
	}
	for (size_t i = 0; i < count; i++)
		clues_add(&out->clues, clues_of_function(names[i], kernel));
	if (store_is_full(resolver->profile))
		return NULL;

	if (file && (count || file->kind != FILE_ANONYMOUS)) {
		frame.file = store_file(resolver->profile, file->path, &file->id, kernel);
		if (!frame.file)
			return error_no_memory();
	}
	for (out->count = 0; out->count < MAX(count, 1); out->count++) {
		frame.inlined = out->count + 1 < count;
		out->frames[out->count] = make_frame(resolver->profile, frame,
						     count ? names[out->count] : NULL, caller);
		if (!out->frames[out->count])
			return error_no_memory();
	}
	return NULL;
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
		calloc(1, sizeof(*named) + SYMBOLIZER_MAX_INLINES * sizeof(void *));
	if (!named)
		return error_no_memory();
	TRY(name_place(resolver, &key.location, kernel, caller, named));
	if (table_count(places) >=
	    (resolver->profile->store->brief ? BRIEF_MAX_PLACES : MAX_PLACES))
		table_release(places);

	size_t size = sizeof(*named) + named->count * sizeof(void *);
	struct place *place = table_intern(places, &key, sizeof(key), size, NULL);
	if (!place)
		return error_no_memory();
	*out = memcpy(place, named, size);
	return NULL;
}

/* depth counts the addresses of this cpumode that came before. */
static struct error *add_address(struct resolver *resolver, struct process *process,
				 unsigned cpumode, uint64_t address, size_t depth)
{
	bool kernel = cpumode_is_kernel(cpumode), caller = depth > 0 && address > 0;
	const struct place *place;

	if (!kernel && depth >= BRIEF_USER_DEPTH && resolver->profile->store->brief)
		return NULL;
	TRY(find_place(resolver,
		       symbolizer_locate(resolver->symbolizer, process, cpumode, address - caller),
		       kernel, caller, &place));
	if (kernel || depth < CLUE_DEPTH)
		clues_add(&resolver->clues, place->clues);
	for (size_t i = 0; i < place->count; i++)
		if (!(kernel ? ARRAY_PUSH(resolver->kernel, place->frames[i])
			     : ARRAY_PUSH(resolver->user, place->frames[i])))
			return error_no_memory();
	return NULL;
}

static struct error *add_addresses(struct resolver *resolver, const struct sample *sample,
				   struct process *process, unsigned cpumode)
{
	size_t depth = 0;
	bool any = false;

	for (size_t i = 0; i < sample_depth(sample); i++) {
		uint64_t entry = sample_frame(sample, i);

		if (entry >= PERF_CONTEXT_MAX) {
			cpumode = cpumode_after_marker(entry, cpumode);
			depth = 0;
		} else {
			TRY(add_address(resolver, process, cpumode, entry, depth++));
			any = true;
		}
	}
	return any || !sample->ip ? NULL : add_address(resolver, process, cpumode, sample->ip, 0);
}

/* Joins the user and kernel frames, root first. */
static const struct profile_stack *make_stack(struct resolver *resolver, bool cut)
{
	struct profile *profile = resolver->profile;
	struct profile_stack stack = { .clues = resolver->clues };

	if (store_is_full(profile))
		return store_stack(profile, &stack);
	if (cut) {
		struct profile_frame model = { .name = store_string(profile, "[cut]") };
		const struct profile_frame *root = model.name ? store_frame(profile, &model) : NULL;

		if (!root || !ARRAY_PUSH(resolver->user, root))
			return NULL;
	}
	ARRAY_FOR_EACH(frame, resolver->user)
		if (!ARRAY_PUSH(resolver->kernel, *frame))
			return NULL;

	const struct profile_frame **frames = resolver->kernel.items;
	stack.depth = resolver->kernel.count;
	for (size_t i = 0; i < stack.depth / 2; i++) {
		const struct profile_frame *inner = frames[i];

		frames[i] = frames[stack.depth - 1 - i];
		frames[stack.depth - 1 - i] = inner;
	}
	stack.frames = frames;
	stack.user_depth = resolver->user.count;
	stack.cut = cut;
	return store_stack(profile, &stack);
}

static bool is_cut(const struct sample *sample)
{
	size_t depth = sample_depth(sample);

	return depth && sample_frame(sample, depth - 1) == PERF_CONTEXT_USER;
}

struct error *resolver_blank_stack(struct resolver *resolver, const struct sample *sample,
				   const struct profile_stack **out)
{
	*out = store_stack(resolver->profile, &(struct profile_stack){ .cut = is_cut(sample) });
	return *out ? NULL : error_no_memory();
}

struct error *resolver_stack(struct resolver *resolver, const struct sample *sample,
			     unsigned cpumode, const struct profile_stack **out)
{
	struct process *process = machine_find_process(resolver->machine, sample->who.pid);
	const uint64_t context[] = { resolver->epoch, process ? process->image : 0, sample->ip,
				     cpumode };
	uint64_t hash = XXH3_64bits(context, sizeof(context)) ^
			XXH3_64bits(sample->callchain.data, sample->callchain.size);
	struct recent_chain *recent = &resolver->recent[hash % RECENT_CHAINS];

	if (recent->hash != hash || !recent->stack) {
		resolver->user.count = resolver->kernel.count = 0;
		resolver->clues = (struct clues){ 0 };
		TRY(add_addresses(resolver, sample, process, cpumode));
		recent->hash = hash;
		recent->stack = make_stack(resolver, is_cut(sample));
	}
	*out = recent->stack;
	return *out ? NULL : error_no_memory();
}
