#include "profile/store.h"

#include "base/search.h"
#include "base/text.h"
#include "profile/library_call.h"
#include "profile/site.h"

#define SPANS_FREED_AT_ONCE (1U << 16)
#define MAX_GENERATIONS 256
#define FIRST_WAKERS 4 /* are searched without a hash */

struct profile *profile_new(const struct profile_options *options)
{
	AUTO(profile_free) struct profile *profile = calloc(1, sizeof(*profile));
	struct profile_store *store = profile ? calloc(1, sizeof(*store)) : NULL;

	if (!store)
		return NULL;
	profile->store = store;
	store->addresses = options->addresses;
	store->holds_spans = options->judge_idle != NULL;
	store->no_stack = store_stack(profile, &(struct profile_stack){ 0 });
	return store->no_stack ? TAKE(profile) : NULL;
}

static void store_free(struct profile_store *store)
{
	if (!store)
		return;
	table_release(&store->strings);
	table_release(&store->files);
	table_release(&store->frames);
	table_release(&store->stacks);
	TABLE_FOR_EACH(struct profile_wait, wait, &store->waits) {
		free(wait->wakers.items);
		free(wait->objects.items);
	}
	table_release(&store->waits);
	table_release(&store->wakers);
	table_release(&store->commands);
	table_release(&store->objects);
	table_release(&store->object_shares);
	table_release(&store->details);
	table_release(&store->wait_threads);
	free(store->recent_waits.items);
	buffer_release(&store->scratch);
	free(store);
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	ARRAY_FOR_EACH(source, profile->sources) {
		free((*source)->phases.items);
		free((*source)->kills.items);
		free(*source);
	}
	ARRAY_FOR_EACH(process, profile->processes) {
		free((*process)->commands.items);
		free((*process)->parked.items);
		free(*process);
	}
	ARRAY_FOR_EACH(thread, profile->threads) {
		free((*thread)->former_names.items);
		free(*thread);
	}
	free(profile->processes.items);
	free(profile->sources.items);
	free(profile->threads.items);
	free(profile->waits.items);
	free(profile->stacks.items);
	free(profile->frames.items);
	free(profile->files.items);
	free(profile->spans.items);
	store_free(profile->store);
	free(profile);
}

static int compare_waits(const void *left, const void *right)
{
	const struct profile_wait *a = *(struct profile_wait *const *)left;
	const struct profile_wait *b = *(struct profile_wait *const *)right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->index, b->index);
}

static int compare_wakers(const void *left, const void *right)
{
	const struct profile_waker *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->pid, b->pid);
}

static int compare_objects(const void *left, const void *right)
{
	const struct object_share *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: strcmp(a->object->name, b->object->name);
}

static int compare_spans(const void *left, const void *right)
{
	const struct profile_span *a = left, *b = right;

	if (a->thread != b->thread)
		return COMPARE(a->thread->index, b->thread->index);
	return COMPARE(a->end_ns, b->end_ns) ?: COMPARE(a->begin_ns, b->begin_ns);
}

static bool are_sorted(const struct profile_span *spans, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (compare_spans(&spans[i - 1], &spans[i]) > 0)
			return false;
	return true;
}

/*
 * `place` says where each thread's spans end, and afterwards where they begin. Spans are most of a
 * profile's memory, so the old array shrinks as the new one fills.
 */
static struct error *deal_spans(struct profile *profile, size_t *place)
{
	struct profile_span *old = profile->spans.items;
	struct profile_span *spans = reallocarray(NULL, profile->spans.count, sizeof(*spans));

	if (!spans)
		return error_no_memory();
	for (size_t i = profile->spans.count; i--;) {
		spans[--place[old[i].thread->index]] = old[i];
		if (i && i % SPANS_FREED_AT_ONCE == 0)
			old = realloc(old, i * sizeof(*old)) ?: old;
	}
	free(old);
	profile->spans.items = spans;
	profile->spans.capacity = profile->spans.count;
	return NULL;
}

/* Each thread's are mostly in order already, so they need only be dealt out. */
struct error *store_sort_spans(struct profile *profile)
{
	size_t threads = profile->threads.count;

	if (are_sorted(profile->spans.items, profile->spans.count))
		return NULL;

	AUTO_FREE size_t *place = calloc(threads + 1, sizeof(*place));
	if (!place)
		return error_no_memory();
	ARRAY_FOR_EACH(span, profile->spans)
		place[span->thread->index]++;
	for (size_t i = 0; i < threads; i++)
		place[i + 1] += place[i];
	TRY(deal_spans(profile, place));
	for (size_t i = 0; i < threads; i++) {
		struct profile_span *lane = profile->spans.items + place[i];
		size_t count = place[i + 1] - place[i];

		if (!are_sorted(lane, count))
			qsort(lane, count, sizeof(*lane), compare_spans);
	}
	return NULL;
}

void profile_sort(struct profile *profile)
{
	size_t kept = 0;

	ARRAY_FOR_EACH(each, profile->waits) {
		struct profile_wait *wait = *each;

		/* A command that was not recorded, as in `-G CGROUP -- sleep 5`, sets nobody apart.
		 */
		wait->bystander &= wait->thread->source->command_process != NULL;
		ARRAY_SORT(wait->wakers, compare_wakers);
		ARRAY_SORT(wait->objects, compare_objects);
		if (wait->thread_count && !wait->filtered_out)
			profile->waits.items[kept++] = wait;
	}
	profile->waits.count = kept;
	ARRAY_SORT(profile->waits, compare_waits);
	for (size_t i = 0; i < profile->waits.count; i++)
		profile->waits.items[i]->index = i;
}

const char *profile_thread_name(const struct profile_thread *thread, uint64_t at_ns,
				uint64_t *since_ns)
{
	size_t past = COUNT_UP_TO(thread->former_names, until_ns, at_ns);

	if (since_ns)
		*since_ns = past ? thread->former_names.items[past - 1].until_ns : 0;
	return past < thread->former_names.count ? thread->former_names.items[past].comm
						 : thread->comm;
}

bool profile_process_is_below(const struct profile_process *process,
			      const struct profile_process *ancestor)
{
	for (int i = 0; process && process->index > ancestor->index && i < MAX_GENERATIONS; i++) {
		process = process->parent;
		if (process == ancestor)
			return true;
	}
	return false;
}

const struct profile_command *profile_command_at(const struct profile_process *process,
						 uint64_t at_ns)
{
	size_t past = COUNT_UP_TO(process->commands, since_ns, at_ns);

	return past ? process->commands.items[past - 1].command : NULL;
}

const struct profile_phase *profile_phase_at(const struct profile_source *source, uint64_t at_ns)
{
	size_t past = COUNT_UP_TO(source->phases, begin_ns, at_ns);

	return past ? &source->phases.items[past - 1] : NULL;
}

uint64_t profile_phase_end(const struct profile_source *source, const struct profile_phase *phase)
{
	return phase + 1 < source->phases.items + source->phases.count
		       ? phase[1].begin_ns
		       : MAX(source->duration_ns, phase->begin_ns);
}

bool profile_has_several_hosts(const struct profile *profile)
{
	ARRAY_FOR_EACH(source, profile->sources)
		if ((*source)->host != profile->sources.items[0]->host)
			return true;
	return false;
}

size_t store_size(const struct profile *profile)
{
	const struct profile_store *store = profile->store;

	return profile->threads.count + profile->frames.count + profile->stacks.count +
	       profile->waits.count + table_count(&store->strings) + table_count(&store->wakers) +
	       table_count(&store->objects) + table_count(&store->object_shares) +
	       table_count(&store->wait_threads);
}

const char *store_string(struct profile *profile, const char *text)
{
	struct buffer *printable = &profile->store->scratch;
	void *entry = table_find(&profile->store->strings, text, strlen(text));

	if (entry)
		return table_key(entry, NULL);
	buffer_clear(printable);
	text_append_printable(printable, text);
	if (printable->failed)
		return NULL;
	entry = table_intern(&profile->store->strings, printable->data, printable->size, 0, NULL);
	return entry ? table_key(entry, NULL) : NULL;
}

struct profile_source *store_source(struct profile *profile, const char *path)
{
	AUTO_FREE struct profile_source *source = calloc(1, sizeof(*source));

	if (!source)
		return NULL;
	source->path = source->host = store_string(profile, path);
	source->command = "";
	source->states = ALL_WAIT_STATES;
	source->index = profile->sources.count;
	return source->path && ARRAY_PUSH(profile->sources, source) ? TAKE(source) : NULL;
}

struct profile_file *store_file(struct profile *profile, const char *path,
				const struct build_id *id, bool kernel)
{
	bool added;

	path = store_string(profile, path);
	if (!path || !ARRAY_RESERVE(profile->files, profile->files.count + 1))
		return NULL;

	struct profile_file *file = table_intern(
		&profile->store->files, id->size ? (const void *)id->bytes : (const void *)&path,
		id->size ? sizeof(id->bytes) : sizeof(path), sizeof(*file), &added);
	if (file && added) {
		*file = (struct profile_file){
			.path = path, .id = *id, .kernel = kernel, .index = profile->files.count
		};
		profile->files.items[profile->files.count++] = file;
	}
	return file;
}

static const void *intern_copy(struct table *table, const void *key, size_t key_size,
			       const void *model, size_t size)
{
	bool added;
	void *copy = table_intern(table, key, key_size, size, &added);

	return copy && added ? memcpy(copy, model, size) : copy;
}

const struct profile_command *store_command(struct profile *profile, const char *label,
					    const char *group)
{
	struct profile_command model = { store_string(profile, label),
					 store_string(profile, group ?: label) };

	if (!model.label || !model.group)
		return NULL;
	return intern_copy(&profile->store->commands, &model, sizeof(model), &model, sizeof(model));
}

const struct profile_object *store_object(struct profile *profile,
					  const struct profile_object *model)
{
	const uint64_t key[] = {
		model->kind << 1 | (unsigned)model->outgoing,
		(uintptr_t)model->name,
		model->timer_ns,
		(uintptr_t)model->process,
		(uintptr_t)model->holder,
	};

	return intern_copy(&profile->store->objects, key, sizeof(key), model, sizeof(*model));
}

/* A detail has no padding, so it is its own key. */
const struct span_detail *store_detail(struct profile *profile, const struct span_detail *model)
{
	struct profile_store *store = profile->store;

	if (!store->last_detail || memcmp(store->last_detail, model, sizeof(*model)) != 0) {
		void *entry = table_intern(&store->details, model, sizeof(*model), 0, NULL);

		store->last_detail = entry ? table_key(entry, NULL) : NULL;
	}
	return store->last_detail;
}

const struct profile_frame *store_frame(struct profile *profile, const struct profile_frame *model)
{
	const uint64_t key[] = {
		(uintptr_t)model->name,
		(uintptr_t)model->file,
		profile->store->addresses ? model->offset : 0,
		(uintptr_t)model->source_file,
		(uint64_t)model->line << 32 | model->kind << 3 |
			(unsigned)(model->kernel | model->inlined << 1 | model->named << 2),
	};
	bool added;

	if (!ARRAY_RESERVE(profile->frames, profile->frames.count + 1))
		return NULL;

	struct profile_frame *frame =
		table_intern(&profile->store->frames, key, sizeof(key), sizeof(*frame), &added);
	if (!frame || !added)
		return frame;
	*frame = *model;
	frame->index = profile->frames.count++;
	profile->frames.items[frame->index] = frame;
	if (frame->file) {
		struct profile_file *file = profile->files.items[frame->file->index];

		file->max_offset = MAX(file->max_offset, frame->offset);
	}
	return frame;
}

const struct profile_stack *store_stack(struct profile *profile, const struct profile_stack *model)
{
	struct buffer *key = &profile->store->scratch;
	bool added;

	/* The table's copy of the key is the stack's array of frames. */
	buffer_clear(key);
	buffer_put(key, model->frames, model->depth * sizeof(struct profile_frame *));
	buffer_put(key, &model->clues, sizeof(model->clues));
	buffer_put(key, &model->source, sizeof(model->source));
	buffer_put(key, &model->test, sizeof(model->test));
	buffer_u8(key, model->cut);
	if (key->failed || !ARRAY_RESERVE(profile->stacks, profile->stacks.count + 1) ||
	    !ARRAY_RESERVE(profile->store->recent_waits, profile->stacks.count + 1))
		return NULL;

	struct profile_stack *stack =
		table_intern(&profile->store->stacks, key->data, key->size, sizeof(*stack), &added);
	if (!stack || !added)
		return stack;
	*stack = *model;
	stack->frames = table_key(stack, NULL);

	size_t site = stack_site_index(stack);
	stack->site = site == NO_SITE ? NULL : stack->frames[site];
	stack->call = stack_library_call(stack);
	stack->index = profile->stacks.count++;
	profile->stacks.items[stack->index] = stack;
	profile->store->recent_waits.items[stack->index] = NULL;
	return stack;
}

bool store_count_thread(struct profile *profile, struct profile_wait *wait,
			const struct profile_thread *thread)
{
	const void *key[] = { wait, thread };
	bool added;

	if (!wait->thread_count) {
		wait->thread = thread;
		wait->thread_count = 1;
	}
	if (thread == wait->thread || thread == wait->last_thread)
		return true;
	if (!table_intern(&profile->store->wait_threads, key, sizeof(key), 0, &added))
		return false;
	wait->last_thread = thread;
	wait->thread_count += added;
	return true;
}

static uint64_t kind_of(const struct profile_wait *wait)
{
	return wait->reason << 8 | wait->state << 3 |
	       (unsigned)(wait->filtered_out << 2 | wait->idle << 1 | wait->bystander);
}

static struct profile_wait *intern_wait(struct profile *profile, const struct profile_wait *model,
					bool by_thread)
{
	const uint64_t key[] = {
		(uintptr_t)model->comm,	 (uintptr_t)model->host,
		(uintptr_t)model->stack, by_thread ? (uintptr_t)model->thread : 0,
		kind_of(model),		 (uintptr_t)model->command,
		(uintptr_t)model->test,	 (uintptr_t)model->phase,
	};
	bool added;

	if (!ARRAY_RESERVE(profile->waits, profile->waits.count + 1))
		return NULL;

	struct profile_wait *wait =
		table_intern(&profile->store->waits, key, sizeof(key), sizeof(*wait), &added);
	if (wait && added) {
		*wait = *model;
		wait->index = profile->waits.count++;
		profile->waits.items[wait->index] = wait;
	}
	return wait;
}

struct profile_wait *store_wait(struct profile *profile, const struct profile_wait *model,
				bool by_thread)
{
	struct profile_wait **recent = &profile->store->recent_waits.items[model->stack->index];
	const struct profile_wait *wait = *recent;

	if (!wait || wait->comm != model->comm || wait->host != model->host ||
	    wait->command != model->command || wait->test != model->test ||
	    wait->phase != model->phase || kind_of(wait) != kind_of(model) ||
	    (by_thread && wait->thread != model->thread))
		*recent = intern_wait(profile, model, by_thread);
	return *recent;
}

struct profile_waker *store_waker(struct profile *profile, struct profile_wait *wait,
				  const struct profile_waker *model)
{
	const uint64_t key[] = { (uintptr_t)wait, (uintptr_t)model->comm, (uintptr_t)model->stack,
				 (uint64_t)model->kind << 32 | model->pid };
	bool added;

	for (size_t i = 0; i < MIN(wait->wakers.count, FIRST_WAKERS); i++) {
		struct profile_waker *waker = &wait->wakers.items[i];

		if (waker->stack == model->stack && waker->comm == model->comm &&
		    waker->pid == model->pid && waker->kind == model->kind)
			return waker;
	}
	if (!ARRAY_RESERVE(wait->wakers, wait->wakers.count + 1))
		return NULL;

	size_t *place =
		table_intern(&profile->store->wakers, key, sizeof(key), sizeof(*place), &added);
	if (!place)
		return NULL;
	if (added) {
		*place = wait->wakers.count++;
		wait->wakers.items[*place] = *model;
	}
	return &wait->wakers.items[*place];
}

struct object_share *store_object_share(struct profile *profile, struct profile_wait *wait,
					const struct profile_object *object)
{
	const void *key[] = { wait, object->name };
	bool added;

	if (wait->objects.count && wait->objects.items[0].object->name == object->name)
		return &wait->objects.items[0];
	if (!ARRAY_RESERVE(wait->objects, wait->objects.count + 1))
		return NULL;

	size_t *place = table_intern(&profile->store->object_shares, key, sizeof(key),
				     sizeof(*place), &added);
	if (!place)
		return NULL;
	if (added) {
		*place = wait->objects.count++;
		wait->objects.items[*place] = (struct object_share){ .object = object };
	}
	return &wait->objects.items[*place];
}
